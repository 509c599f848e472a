"""Whether a model sees enough of a face to answer. Prediction and scoring share this rule."""

from collections.abc import Iterable, Sequence

import numpy as np

from engagement.faces.detector import DETECTORS
from engagement.streams.stream import Stream

# A face in a frame or two is someone passing by, or a false detection.
MIN_FACE_RATE = 0.1


def watchers(streams: Sequence[Stream]) -> list[Stream]:
    """The streams that tell whether anyone is there.

    A model of the scene alone must not label an empty room either, so Haar looks at its frames.
    """
    own = [stream for stream in streams if stream.detector or stream.encoder.has_gaps]
    return own or [streams[0].model_copy(update={"detector": DETECTORS.parse("haar")})]


def measured(values: np.ndarray) -> np.ndarray:
    """bool (frames,) for a stream with gaps, whose first column is `found`."""
    return values[:, 0] > 0


def face_rate(found: Iterable[np.ndarray]) -> float:
    """The share of frames with a face, in the watcher that found fewest."""
    return min((float(own.mean()) for own in found), default=1.0)
