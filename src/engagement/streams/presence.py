"""Whether a model sees enough of a live face to answer. Prediction and scoring share this rule."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np

from engagement.faces.person import Person, State
from engagement.faces.track import FaceTrack
from engagement.streams.stream import Stream

# A face in a frame or two is someone passing by, or a false detection.
MIN_FACE_RATE = 0.1
# A picture that moves for less of its time than this has frozen.
MIN_LIVE_SHARE = 0.25

Status = Literal["ok", "no_face", "still"]


class Sight(NamedTuple):
    """What one stream saw of a person. Both are bool (frames,)."""

    live: np.ndarray
    frozen: np.ndarray

    @classmethod
    def of(
        cls,
        stream: Stream,
        person: Person,
        times_s: np.ndarray,
        track: FaceTrack | None,
        values: np.ndarray | None = None,
    ) -> Self:
        """A stream with gaps has `found` as its first column. Without `values`, it is not asked."""
        found = track.found if track else person.guide(times_s).present
        if stream.encoder.has_gaps:
            found = found if track else np.ones(len(times_s), bool)
            found = found if values is None else found & (values[:, 0] > 0)
        frozen = person.in_state(State.FROZEN, times_s)
        return cls(found & ~frozen, frozen)


class Presence(NamedTuple):
    status: Status
    face_rate: float
    """The share of frames with a live face, in the watcher that found fewest. 0 if still."""


def watchers(streams: Sequence[Stream]) -> list[Stream]:
    """The streams that tell whether anyone is there, even to a model of the scene alone."""
    return [stream for stream in streams if stream.detector or stream.encoder.has_gaps] or [
        streams[0]
    ]


def presence(sights: Iterable[Sight], *, is_alive: bool = True) -> Presence:
    live, frozen = min(((s.live.mean(), s.frozen.mean()) for s in sights), default=(0, 0))
    if live + frozen < MIN_FACE_RATE:
        return Presence("no_face", float(live))
    if not is_alive or (frozen and live < max(MIN_LIVE_SHARE * (live + frozen), MIN_FACE_RATE)):
        return Presence("still", 0.0)
    return Presence("ok", float(live))
