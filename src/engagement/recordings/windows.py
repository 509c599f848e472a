"""Laying windows over a recording.

The recording is cut into blocks of one window's length, and each block is sampled, tracked and
embedded once, as if it were a training clip. A window that overlaps two blocks takes rows of both.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from engagement.runtime.environment import worker_count
from engagement.streams.stream import Following, Stream
from engagement.video.footage import Footage

# Each block in flight holds its decoded frames, and a few keep every core busy.
MAX_BLOCKS_IN_FLIGHT = 4
# A face in a frame or two is someone passing by, or a false detection.
MIN_FACE_RATE = 0.1
# Float error must not cost a recording its last sample.
_TOLERANCE_STEPS = 1e-6


@dataclass(frozen=True)
class Grid:
    """One stream's sampling times: `frames` of them to a window, a block sharing its ends."""

    frames: int
    window_s: float
    recording_s: float

    @property
    def steps(self) -> int:
        """From a block's first sample to the next block's."""
        return max(self.frames - 1, 1)

    @property
    def step_s(self) -> float:
        return self.window_s / self.steps

    @property
    def last_start(self) -> int:
        """The last sample at which a whole window can start."""
        if self.recording_s <= self.window_s:
            return 0
        return math.floor((self.recording_s - self.window_s) / self.step_s + _TOLERANCE_STEPS)

    def block_times_s(self, block: int) -> np.ndarray:
        """The times of a block's samples. The last block may be short."""
        first = block * self.steps
        count = min(self.frames, self.last_start + self.frames - first)
        start_s = block * self.window_s
        return np.linspace(start_s, start_s + self.window_s, self.frames)[: max(count, 0)]

    def rows(self, start_s: float) -> list[tuple[int, slice]]:
        """The blocks, and the rows of each, for the window that starts nearest to this time."""
        start = min(round(start_s / self.step_s), self.last_start) if self.last_start else 0
        block, offset = divmod(start, self.steps)
        rest = [(block + 1, slice(1, offset + 1))] if offset else []
        return [(block, slice(offset, None)), *rest]

    def starts_s(self, stride_s: float) -> list[float]:
        """Window starts, snapped to this grid. A last window reaches the recording's end."""
        if not self.last_start:
            return [0.0]
        stride = max(round(stride_s / self.step_s), 1)
        starts = list(range(0, self.last_start + 1, stride))
        # Not when the stride leaves gaps on purpose, nor for a sliver.
        if stride <= self.steps and self.last_start - starts[-1] > min(stride, self.steps) / 10:
            starts.append(self.last_start)
        return [start * self.step_s for start in starts]


@dataclass(frozen=True)
class Rows:
    """One stream over a block or a window."""

    values: np.ndarray  # empty where no window will need them
    found: np.ndarray | None  # bool (frames,), where a face was looked for


@dataclass(frozen=True)
class Window:
    inputs: list[np.ndarray] | None  # None without a face
    face_rate: float


def scan_windows(
    footage: Footage, streams: Sequence[Stream], grids: Sequence[Grid], starts_s: Sequence[float]
) -> Iterator[Window]:
    """Each window's network inputs in turn, from one decoding of the recording."""
    plans = [[grid.rows(start_s) for grid in grids] for start_s in starts_s]
    uses = [{block for rows in plan for block, _ in rows} for plan in plans]
    # A block with no face is still needed by a window that reaches into a block with one.
    shared = {block for used in uses if len(used) > 1 for block in used}
    arriving = _scan_blocks(footage, streams, grids, sorted(set().union(*uses)), shared)
    blocks: dict[int, list[Rows | None]] = {}
    for plan, wanted in zip(plans, uses, strict=True):
        while max(wanted) not in blocks:
            blocks.update([next(arriving)])
        blocks = {block: rows for block, rows in blocks.items() if block >= min(wanted)}
        window = [
            _join([(blocks[block][stream], part) for block, part in rows])
            for stream, rows in enumerate(plan)
        ]
        rate = _face_rate([rows.found for rows in window])
        yield Window([rows.values for rows in window] if rate >= MIN_FACE_RATE else None, rate)


def _join(parts: list[tuple[Rows | None, slice]]) -> Rows:
    present = [(rows, part) for rows, part in parts if rows]
    found = [rows.found[part] for rows, part in present if rows.found is not None]
    values = np.concatenate([rows.values[part] for rows, part in present])
    return Rows(values, np.concatenate(found) if found else None)


def _scan_blocks(
    footage: Footage,
    streams: Sequence[Stream],
    grids: Sequence[Grid],
    blocks: list[int],
    shared: set[int],
) -> Iterator[tuple[int, list[Rows | None]]]:
    times_s = [[grid.block_times_s(block) for grid in grids] for block in blocks]
    decoded = footage.holding(list(map(np.concatenate, times_s)))
    in_flight = min(worker_count(), MAX_BLOCKS_IN_FLIGHT)
    running: deque[tuple[int, Future[list[Rows | None]]]] = deque()
    with ThreadPoolExecutor(in_flight) as pool:
        for block, held, own in zip(blocks, decoded, times_s, strict=True):
            running.append((block, pool.submit(_analyse, streams, held, own, block in shared)))
            if len(running) > in_flight:
                oldest, rows = running.popleft()
                yield oldest, rows.result()
        for block, rows in running:
            yield block, rows.result()


def _analyse(
    streams: Sequence[Stream], footage: Footage, times_s: list[np.ndarray], is_shared: bool
) -> list[Rows | None]:
    """Each stream's rows for one block. A stream's grid may have ended before the block."""
    pairs = list(zip(streams, times_s, strict=True))
    tracks = [stream.follow(footage, own) if len(own) else None for stream, own in pairs]
    seen = list(tracks)
    if not any(stream.detector for stream in streams) and len(times_s[0]):
        # A model of the scene alone must not label an empty room either.
        seen[0] = Following.model_validate({"detector": "haar"}).follow(footage, times_s[0])
    found = [track.found if track else None for track in seen]
    is_needed = is_shared or _face_rate(found) >= MIN_FACE_RATE
    return [
        Rows(stream.encode(footage, own, track) if is_needed else np.empty(0), faces)
        if len(own)
        else None
        for (stream, own), track, faces in zip(pairs, tracks, found, strict=True)
    ]


def _face_rate(found: list[np.ndarray | None]) -> float:
    return min(float(own.mean()) for own in found if own is not None)
