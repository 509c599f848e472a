"""Laying windows over a recording.

The recording is cut into blocks of one window's length, and each block is sampled, tracked and
embedded once, as if it were a training clip. A window that overlaps two blocks takes rows of both.
"""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from engagement.runtime.environment import worker_count
from engagement.streams.presence import MIN_FACE_RATE, face_rate, measured, watchers
from engagement.streams.stream import Stream
from engagement.video.footage import Footage

# Each block in flight holds its decoded frames, and a few keep every core busy.
MAX_BLOCKS_IN_FLIGHT = 4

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
    found: np.ndarray  # bool (frames,), and true throughout where no face is looked for


@dataclass(frozen=True)
class ModelInput:
    """What one model sees."""

    inputs: list[np.ndarray] | None  # None without a face
    face_rate: float


def scan_windows(
    footage: Footage,
    models: Sequence[Sequence[Stream]],
    grids: Mapping[Stream, Grid],
    starts_s: Sequence[float],
) -> Iterator[list[ModelInput]]:
    """For each start in turn, a window for each model, from one decoding of the recording.

    `grids` has every model's streams and their watchers. A stream that models share runs once.
    """
    plans = [{stream: grid.rows(start_s) for stream, grid in grids.items()} for start_s in starts_s]
    uses = [{block for rows in plan.values() for block, _ in rows} for plan in plans]
    # A block with no face is still needed by a window that reaches into a block with one.
    shared = {block for used in uses if len(used) > 1 for block in used}
    arriving = _scan_blocks(footage, models, grids, sorted(set().union(*uses)), shared)
    blocks: dict[int, dict[Stream, Rows]] = {}
    for plan, wanted in zip(plans, uses, strict=True):
        while max(wanted) not in blocks:
            blocks.update([next(arriving)])
        blocks = {block: rows for block, rows in blocks.items() if block >= min(wanted)}
        seen = {
            s: _join([(blocks[b].get(s), part) for b, part in rows]) for s, rows in plan.items()
        }
        rates = [face_rate(seen[each].found for each in watchers(streams)) for streams in models]
        yield [
            ModelInput(
                [seen[each].values for each in streams] if rate >= MIN_FACE_RATE else None, rate
            )
            for streams, rate in zip(models, rates, strict=True)
        ]


def _join(parts: list[tuple[Rows | None, slice]]) -> Rows:
    pieces = [(rows.values[part], rows.found[part]) for rows, part in parts if rows]
    return Rows(*map(np.concatenate, zip(*pieces, strict=True)))


def _scan_blocks(
    footage: Footage,
    models: Sequence[Sequence[Stream]],
    grids: Mapping[Stream, Grid],
    blocks: list[int],
    shared: set[int],
) -> Iterator[tuple[int, dict[Stream, Rows]]]:
    # A stream's grid may have ended before a block.
    times_s = [
        {stream: own for stream, grid in grids.items() if len(own := grid.block_times_s(block))}
        for block in blocks
    ]
    decoded = footage.holding([np.concatenate(list(own.values())) for own in times_s])
    in_flight = min(worker_count(), MAX_BLOCKS_IN_FLIGHT)
    running: deque[tuple[int, Future[dict[Stream, Rows]]]] = deque()
    with ThreadPoolExecutor(in_flight) as pool:
        for block, held, wanted in zip(blocks, decoded, times_s, strict=True):
            running.append((block, pool.submit(_analyse, models, held, wanted, block in shared)))
            if len(running) > in_flight:
                oldest, rows = running.popleft()
                yield oldest, rows.result()
        for block, rows in running:
            yield block, rows.result()


def _analyse(
    models: Sequence[Sequence[Stream]],
    footage: Footage,
    times_s: Mapping[Stream, np.ndarray],
    is_shared: bool,
) -> dict[Stream, Rows]:
    """Each stream's rows for one block."""
    tracks = {stream: stream.follow(footage, own) for stream, own in times_s.items()}
    needed = {
        stream
        for streams in models
        if is_shared
        or face_rate(t.found for s in watchers(streams) if (t := tracks.get(s))) >= MIN_FACE_RATE
        for stream in streams
    }
    rows = {}
    for stream, track in tracks.items():
        values, found = np.empty(0), track.found if track else np.ones(len(times_s[stream]), bool)
        if stream in needed:
            values = stream.encode(footage, times_s[stream], track)
            found = found & measured(values) if stream.encoder.has_gaps else found
        rows[stream] = Rows(values, found)
    return rows
