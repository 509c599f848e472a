"""The per-clip work of the index and sample stages."""

from pathlib import Path

import numpy as np

from engagement.runtime.cache import Arrays
from engagement.video.decoding.frames import verify
from engagement.video.decoding.timeline import probe
from engagement.video.sampling import sample_times

# Stores hold only arrays of numbers, of one shape for every clip.
_NOTE_BYTES = 256


def record_check(video: Path) -> Arrays:
    """Decode the whole video, so that no later stage meets a damaged one."""
    facts = verify(video)
    note = np.frombuffer(np.array(facts.note, f"S{_NOTE_BYTES}").tobytes(), np.uint8)
    return {"span_s": np.array(facts.span_s), "note": note}


def record_times(video: Path, frames: int) -> Arrays:
    """`times_s`: float64 (frames,), from the first frame."""
    return {"times_s": sample_times(probe(video), frames)}
