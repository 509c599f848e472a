"""The per-clip work of the index and sample stages."""

from pathlib import Path

import numpy as np

from engagement.runtime.cache import Arrays
from engagement.video.decoding.frames import verify
from engagement.video.decoding.timeline import probe
from engagement.video.sampling import sample_times


def record_check(video: Path) -> Arrays:
    """Decode the whole video, so that no later stage meets a damaged one."""
    return {"span_s": np.array(verify(video).span_s)}


def record_times(video: Path, frames: int) -> Arrays:
    """`times_s`: float64 (frames,), from the first frame."""
    return {"times_s": sample_times(probe(video), frames)}
