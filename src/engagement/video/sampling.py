"""Choosing frames by time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import Timeline, probe


def times_on_screen(timeline: Timeline, times_s: Sequence[float] | np.ndarray) -> np.ndarray:
    """float64, shaped as `times_s`: the timestamp of the frame on screen at each time."""
    return timeline.times_s[timeline.frames_at(np.asarray(times_s, np.float64))]


def sample_times(timeline: Timeline, count: int) -> np.ndarray:
    """float64 (count,): the frames on screen at even steps from the first frame to the last.

    A video with too few frames repeats some. A count of 1 gives the first.
    """
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    return times_on_screen(timeline, np.linspace(0, timeline.times_s[-1], count))


def sample_frames(path: str | Path, count: int) -> np.ndarray:
    """uint8 (count, height, width, 3), RGB: evenly spaced frames, as a player shows them."""
    path = Path(path)
    timeline = probe(path)
    frames = read_frames(path, sample_times(timeline, count), timeline=timeline)
    shape = (timeline.display.height, timeline.display.width, 3)
    return np.fromiter(frames, np.dtype((np.uint8, shape)), count)  # Holds no second copy.
