"""Facts about a clip that should not tell its label. The report checks whether they do."""

import math

import numpy as np

from engagement.datasets.checks import VideoCheck
from engagement.video.footage import Footage

# Each one's column, and its name in words.
TRAITS = {
    "span_s": "length",
    "pixels": "resolution",
    "brightness": "brightness",
    "black_share": "black frames",
}
# Of 255. Compression and a small caption lift a black frame a little above 0.
BLACK_LUMA = 5


def traits_of(clip: Footage, span_s: float, check: VideoCheck) -> tuple[float, ...]:
    """In the order of `TRAITS`, for a whole source or a window of it. NaN without pictures."""
    luma = np.frombuffer(check.brightness, np.uint8)
    if not len(luma):
        return round(span_s, 3), math.nan, math.nan, math.nan
    if clip.interval_s:
        luma = luma[clip.whole.frames_at(clip.whole_times_s(clip.timeline.times_s))]
    # Black frames do not count toward brightness, so that the two checks tell different things.
    lit = luma[luma > BLACK_LUMA]
    brightness = lit.mean() / 255 if len(lit) else 0.0
    return round(span_s, 3), check.pixels, round(brightness, 4), round(1 - len(lit) / len(luma), 4)
