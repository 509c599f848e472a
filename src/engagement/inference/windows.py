"""Laying windows over a recording.

The recording is cut into blocks of one window's length, and each block is sampled, tracked and
embedded once, as if it were a training clip. A window that overlaps two blocks takes rows of both.
"""

import math
from dataclasses import dataclass

import numpy as np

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
