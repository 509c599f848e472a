"""A table of one person's pose, gaze and expression over time, for any videos.

A recording is decoded once, in blocks. This thread chooses whom to follow in each block, because
that depends on the block before, and other threads measure the face.
"""

import math
import os
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from engagement.faces.boxes import cut_out, overlaps, squares
from engagement.faces.landmarks.columns import BLENDSHAPES, GAZE, POSE
from engagement.faces.people import Appearance
from engagement.faces.track import FaceTrack
from engagement.recordings.files import prepare_output
from engagement.recordings.windows import MAX_BLOCKS_IN_FLIGHT
from engagement.runtime.environment import worker_count
from engagement.runtime.errors import UserError
from engagement.runtime.progress import show_progress
from engagement.store.tables import write_table
from engagement.streams.stream import Stream
from engagement.video.decoding.timeline import Timeline
from engagement.video.footage import Footage

MEASURED = ("found", *POSE, *GAZE, "eye_closure", *BLENDSHAPES)
RATE_HZ = 15  # A blink keeps the eyes shut for about 0.1 s, so at least one frame shows it.
BLOCK_FRAMES, BLOCK_BYTES = 64, 100_000_000  # at most, of decoded frames
SEARCH_STEP_S = 0.5  # The mesh follows the face between the detector's searches.
CENSUS_STEP_S = 5  # Looking for other people is slow, since they may be small and anywhere.
MAX_PEOPLE = 6
SAME_PLACE_OVERLAP = 0.2  # intersection over union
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
                    print(f"{as_text(video)}: {rows.found.sum()} of {len(rows)} frames have a face")
    finally:  # An interrupted batch keeps its finished videos.
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        if out and tables:
            write_table(out, table)
    return table, failures


def as_text(path: str | Path) -> str:
    """A path that can be printed and stored: bytes that are not UTF-8 are written as \\xe9."""
    return os.fsencode(path).decode(errors="backslashreplace")


def times_at_rate(timeline: Timeline, rate_hz: float) -> np.ndarray:
    """float64 (frames,): the time of the first frame in each period that has one."""
    periods = np.floor((timeline.times_s + TIMESTAMP_ERROR_S) * min(rate_hz, 1e9))
    return timeline.times_s[np.unique(periods, return_index=True)[1]]


def _threads() -> int:
    return min(worker_count(), MAX_BLOCKS_IN_FLIGHT)


def _measure(stream: Stream, footage: Footage, rate_hz: float, pool: Executor) -> pd.DataFrame:
    timeline, name = footage.timeline, as_text(footage.video)
    if timeline.note:
        print(f"{name} {timeline.note}.")
    times_s = times_at_rate(timeline, rate_hz)
    frame_bytes = 3 * timeline.display.width * timeline.display.height
    block_frames = np.clip(BLOCK_BYTES // frame_bytes, 4, BLOCK_FRAMES)
    blocks_s = np.array_split(times_s, math.ceil(len(times_s) / block_frames))

    person, blocks = _Person(stream), []
    running: deque[Future[np.ndarray]] = deque()
    with show_progress(as_text(footage.video.name), len(blocks_s)) as advance:
        for held, own_s in zip(footage.holding(blocks_s), blocks_s, strict=True):
            running.append(pool.submit(_encode, stream, held, own_s, person.find(held, own_s)))
            if len(running) > _threads():
                blocks.append(running.popleft().result())
                advance()
        blocks += [rows.result() for rows in running]
    if person.company_s is not None:
        warnings.warn(
            f"{name} shows several faces, first near {person.company_s:.0f} s. One is measured at "
            "a time, so the rows may pass from one person to another. Crop the video to one "
            "person, or see who is followed with `engagement inspect`.",
            stacklevel=4,
        )
    table = pd.DataFrame(np.concatenate(blocks).astype(float).round(4), columns=MEASURED)
    first = pd.DataFrame({"video": name, "person": 1, "time_s": times_s.round(4)})
    return first.join(table.astype({"found": int}))


@dataclass
class _Person:
    """Stays with one person from block to block, by where they were last seen."""

    stream: Stream
    place: np.ndarray | None = None
    company_s: float | None = None
    """When a second face was first noticed."""
    next_census_s: float = 0

    def find(self, footage: Footage, times_s: np.ndarray) -> FaceTrack | None:
        """A track that is `found` only at the few times that were searched. None is nobody."""
        count = max(math.ceil(np.ptp(times_s) / SEARCH_STEP_S) + 1, 3)
        searched = np.unique(np.linspace(0, len(times_s) - 1, count).round().astype(int))
        searched_s = times_s[searched]
        is_census = self.company_s is None and times_s[-1] >= self.next_census_s
        track, faces = _follow(self.stream, footage, searched_s, self.place, 1 + is_census)
        if not track:
            return None
        if is_census:
            self.next_census_s = times_s[-1] + CENSUS_STEP_S
        if faces > 1 and self.company_s is None:
            self.company_s = times_s[0]
        # A poster in an empty room must not keep the place from whoever comes in.
        sightings = {int(frame): track.boxes[frame] for frame in np.flatnonzero(track.found)}
        if Appearance.describe(sightings, list(footage.frames(searched_s))).moves:
            self.place = track.boxes[-1]
        frames = np.arange(len(times_s))
        boxes = track.boxes[searched.searchsorted(frames)]
        return FaceTrack(boxes, np.isin(frames, searched[track.found]))


def _follow(
    stream: Stream, footage: Footage, times_s: np.ndarray, place: np.ndarray | None, least: int = 1
) -> tuple[FaceTrack | None, int]:
    """The face that starts at `place`, or else the stream's choice; and how many faces were met.

    At least `least` faces are looked for.
    """
    met, wanted = [], []
    for track in islice(_faces(stream, footage, times_s), MAX_PEOPLE):
        met.append(track)
        if place is None or overlaps(track.boxes[0], place) > SAME_PLACE_OVERLAP:
            wanted.append(track)
        if wanted and len(met) >= least:
            break
    return next(iter(wanted + met), None), len(met)


def _faces(stream: Stream, footage: Footage, times_s: np.ndarray) -> Iterator[FaceTrack]:
    """Lazily, the stream's choice of face, then its choice with that one hidden, and so on."""
    least_found = 1
    while (track := stream.follow(footage, times_s)) and track.found.sum() >= least_found:
        yield track
        least_found = min(2, len(times_s))  # A further face in one frame is a false detection.
        hidden = {n: footage.held[n].copy() for n in footage.timeline.frames_at(times_s)}
        for frame, box in zip(hidden.values(), track.boxes, strict=True):
            cut_out(frame, squares(box))[0][:] = 0
        footage = replace(footage, held=hidden)


def _encode(
    stream: Stream, footage: Footage, times_s: np.ndarray, track: FaceTrack | None
) -> np.ndarray:
    """float16 (frames, len(MEASURED))"""
    if not track:
        return np.tile(np.float16([0] + [np.nan] * (len(MEASURED) - 1)), (len(times_s), 1))
    columns = list(map((stream.encoder.columns or []).index, MEASURED))
    values = stream.encode(footage, times_s, track)[:, columns]
    # Where the mesh alone lost the face, or had yet to be shown it, every frame is searched.
    if not values[:, 0].all() and len(times_s) > track.found.sum():
        track = _follow(stream, footage, times_s, track.boxes[track.found][0])[0] or track
        if (lost := track.found & (values[:, 0] == 0)).any():
            track = FaceTrack(track.boxes[lost], track.found[lost])
            values[lost] = stream.encode(footage, times_s[lost], track)[:, columns]
    return values
