"""A table of one person's pose, gaze and expression over time, for any videos.

A recording is decoded once, in blocks. This thread chooses whom to follow in each block, because
that depends on the block before, and other threads measure the face.
"""

import math
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from engagement.faces.boxes import cut_out, overlaps, squares
from engagement.faces.landmarks.columns import BLENDSHAPES, GAZE, POSE, POSITION
from engagement.faces.people import Appearance
from engagement.faces.search import thumbnail
from engagement.faces.track import FaceTrack
from engagement.recordings.files import prepare_output, printable_path, warn_of_note
from engagement.recordings.windows import MAX_BLOCKS_IN_FLIGHT
from engagement.runtime.environment import worker_count
from engagement.runtime.errors import UserError
from engagement.runtime.progress import show_progress
from engagement.store.tables import write_table
from engagement.streams.stream import Stream
from engagement.video.decoding.timeline import Timeline
from engagement.video.footage import Footage

MEASURED = ("found", *POSE, *GAZE, "eye_closure", *BLENDSHAPES)
KEPT = (*MEASURED, *POSITION)
RATE_HZ = 15  # A blink keeps the eyes shut for about 0.1 s, so at least one frame shows it.
BLOCK_FRAMES, BLOCK_BYTES = 64, 100_000_000  # at most, of decoded frames
SEARCH_STEP_S = 1  # The mesh follows the face between the detector's searches.
CENSUS_STEP_S = 10  # Looking for other people is slow, since they may be small and anywhere.
MAX_PEOPLE = 6
SAME_PLACE_OVERLAP = 0.2  # intersection over union
ABSENCE_S = 1  # After longer without a face, the next one may be someone else's.
# Correlations of the face's box between frames. A turn lowers several in a row, and a cut one.
CUT, STEADY = 0.7, 0.9
CUT_STEP_S = 0.25  # Between frames that are further apart, any movement looks like a cut.
TIMESTAMP_ERROR_S = 0.001  # Some containers round to milliseconds.


def measure_videos(
    videos: list[Path], out: Path | None, rate_hz: float | None, weights: Path | None
) -> tuple[pd.DataFrame, dict[Path, UserError]]:
    """The rows of every readable video, also written to any `out`, and why the others failed."""
    rate_hz = RATE_HZ if rate_hz is None else rate_hz
    if not 0 < rate_hz < math.inf:
        raise UserError(f"The rate is {rate_hz} Hz. Give a number of frames a second above 0.")
    if out:
        prepare_output(out, (".csv",), mark="video,person,time_s,found,yaw_deg")
    settings = {"frames": BLOCK_FRAMES, "crop": "mtcnn", "detector": {}, "encoder": "behaviour"}
    stream = Stream.model_validate(settings).with_weights(weights)
    tables, failures = [], {}
    try:
        with ThreadPoolExecutor(_threads()) as pool:  # Each thread loads the networks once.
            for video in videos:
                try:
                    tables.append(rows := _measure(stream, Footage(video), rate_hz, pool))
                except UserError as error:
                    failures[video] = error
                    continue
                if out:
                    name = printable_path(video)
                    print(f"{name}: {rows.found.sum()} of {len(rows)} frames have a face")
    finally:  # An interrupted batch keeps its finished videos.
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        if out and tables:
            write_table(out, table)
    return table, failures


def times_at_rate(timeline: Timeline, rate_hz: float) -> np.ndarray:
    """float64 (frames,): the time of the first frame in each period that has one."""
    periods = np.floor((timeline.times_s + TIMESTAMP_ERROR_S) * min(rate_hz, 1e9))
    return timeline.times_s[np.unique(periods, return_index=True)[1]]


def _threads() -> int:
    return min(worker_count(), MAX_BLOCKS_IN_FLIGHT)


def _measure(stream: Stream, footage: Footage, rate_hz: float, pool: Executor) -> pd.DataFrame:
    timeline, name = footage.timeline, printable_path(footage.video)
    warn_of_note(footage)
    times_s = times_at_rate(timeline, rate_hz)
    frame_bytes = 3 * timeline.display.width * timeline.display.height
    block_frames = np.clip(BLOCK_BYTES // frame_bytes, 4, BLOCK_FRAMES)
    blocks_s = np.array_split(times_s, math.ceil(len(times_s) / block_frames))

    person, blocks = _Person(stream), []
    running: deque[Future[np.ndarray]] = deque()
    with show_progress(printable_path(footage.video.name), len(blocks_s)) as advance:
        for held, own_s in zip(footage.holding(blocks_s), blocks_s, strict=True):
            running.append(pool.submit(_encode, stream, held, own_s, person.find(held, own_s)))
            if len(running) > _threads():
                blocks.append(running.popleft().result())
                advance()
        blocks += [rows.result() for rows in running]
    table = pd.DataFrame(np.concatenate(blocks).astype(float).round(4), columns=KEPT)
    first = pd.DataFrame({"video": name, "person": 1, "time_s": times_s.round(4)})
    table = first.join(table.astype({"found": int}))

    doubts = []
    if person.company_s is not None:
        doubts.append(f"shows several faces, first near {person.company_s:.0f} s")
    aspect = timeline.display.width / timeline.display.height
    if breaks_s := _breaks_s(table, np.array(person.likeness), aspect):
        listed = ", ".join(f"{at_s:.1f}" for at_s in breaks_s[:5]) + ", ..." * (len(breaks_s) > 5)
        doubts.append(f"has a face that returns or changes abruptly at {listed} s")
    if doubts:
        warnings.warn(
            f"{name} {', and '.join(doubts)}. Every row is given as person 1, so the rows may mix "
            "people. If they do, crop or cut the video to one person.",
            stacklevel=4,
        )
    return table.drop(columns=list(POSITION))


def _breaks_s(table: pd.DataFrame, likeness: np.ndarray, aspect: float) -> list[float]:
    """When the face may have become another's: after an absence, a jump or a cut."""
    around = np.pad(likeness, 1, constant_values=1)
    is_cut = (likeness < CUT) & (np.minimum(around[:-2], around[2:]) > STEADY)
    seen = table[["time_s", *POSITION]].assign(row=table.index)[table.found > 0]
    step = seen.diff()
    jumps = np.hypot(step.position_x * aspect, step.position_y) > seen["size"]
    returns = (step.row > 1) & (step.time_s > ABSENCE_S)
    cuts = (step.row == 1) & (step.time_s < CUT_STEP_S) & is_cut[seen.index]
    return list(seen.time_s[jumps | returns | cuts])


@dataclass
class _Person:
    """Stays with one person from block to block, by where they were last seen."""

    stream: Stream
    company_s: float | None = None
    """When a second face was first noticed."""
    likeness: list[float] = field(default_factory=list)
    """For each frame so far, how the face's box correlates with that of the frame before."""
    _place: np.ndarray | None = None
    _last_frame: np.ndarray | None = None
    _next_census_s: float = 0

    def find(self, footage: Footage, times_s: np.ndarray) -> FaceTrack | None:
        """A track that is `found` only at the few times that were searched. None is nobody."""
        frames = np.arange(len(times_s))
        count = max(math.ceil(np.ptp(times_s) / SEARCH_STEP_S) + 1, 3)
        searched = np.unique(np.linspace(0, frames[-1], count).round().astype(int))
        if not (track := self._choose(footage, times_s[searched])):
            self.likeness += [1] * len(frames)
            return None
        boxes = track.boxes[searched.searchsorted(frames)]
        for frame, box in zip(footage.frames(times_s), boxes, strict=True):
            before = frame if self._last_frame is None else self._last_frame
            self.likeness.append(_likeness(before, frame, box))
            self._last_frame = frame
        return FaceTrack(boxes, np.isin(frames, searched[track.found]))

    def _choose(self, footage: Footage, times_s: np.ndarray) -> FaceTrack | None:
        is_census = self.company_s is None and times_s[-1] >= self._next_census_s
        met, chosen = [], None
        for track in _faces(self.stream, footage, times_s):
            met.append(track)
            if not chosen and (self._place is None or _visits(track, self._place)):
                chosen = track
            if chosen and len(met) > is_census:
                break
        if not met:
            return None
        if is_census:
            self._next_census_s = times_s[-1] + CENSUS_STEP_S
        if len(met) > 1 and self.company_s is None:
            self.company_s = times_s[0]
        chosen = chosen or met[0]
        # A poster in an empty room must not keep the place from whoever comes in.
        sightings = {int(frame): chosen.boxes[frame] for frame in np.flatnonzero(chosen.found)}
        if Appearance.describe(sightings, list(footage.frames(times_s))).moves:
            self._place = chosen.boxes[-1]
        return chosen


def _faces(stream: Stream, footage: Footage, times_s: np.ndarray) -> Iterator[FaceTrack]:
    """Lazily, the stream's choice of face, then its choice with that one hidden, and so on."""
    for number in range(MAX_PEOPLE):
        track = stream.follow(footage, times_s)
        # A further face that is in only one frame is a false detection.
        if not track or track.found.sum() < (min(2, len(times_s)) if number else 1):
            return
        yield track
        hidden = {n: footage.held[n].copy() for n in footage.timeline.frames_at(times_s)}
        for frame, box in zip(hidden.values(), track.boxes, strict=True):
            cut_out(frame, squares(box))[0][:] = 0
        footage = replace(footage, held=hidden)


def _visits(track: FaceTrack, place: np.ndarray) -> bool:
    """`place` is one box (4,), or one for each frame."""
    return bool((overlaps(track.boxes, place) > SAME_PLACE_OVERLAP).any())


def _likeness(before: np.ndarray, after: np.ndarray, box: np.ndarray) -> float:
    """The correlation of two frames inside a box, which is 0 if either is blank there."""
    parts = (cut_out(frame, box)[0] for frame in (before, after))
    looks = (thumbnail(part, 16, 16) for part in parts)
    first, second = ((look - look.mean(axis=(0, 1))).ravel() for look in looks)
    return float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-6))


def _encode(
    stream: Stream, footage: Footage, times_s: np.ndarray, track: FaceTrack | None
) -> np.ndarray:
    """float16 (frames, len(KEPT))"""
    if not track:
        return np.tile(np.array([0] + [np.nan] * (len(KEPT) - 1), np.float16), (len(times_s), 1))
    columns = list(map((stream.encoder.columns or []).index, KEPT))
    values = stream.encode(footage, times_s, track)[:, columns]
    # Where the mesh alone lost the face, or had yet to be shown it, every frame is searched.
    if (lost := (values[:, 0] == 0) & ~track.found).any():
        for again in _faces(stream, footage, times_s[lost]):
            if _visits(again, track.boxes[lost]):
                values[lost] = stream.encode(footage, times_s[lost], again)[:, columns]
                break
    return values
