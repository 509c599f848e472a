"""The largest videos that are read."""

from pathlib import Path

from engagement.video.decoding.errors import VideoError

MAX_SIDE_PX = 5120
MAX_HOURS = 12


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise VideoError(
            path,
            f"is {width}×{height}, over the limit of {MAX_SIDE_PX} pixels a side; scale it down",
        )


def check_duration(path: Path, duration_s: float) -> None:
    if duration_s > MAX_HOURS * 3600:
        raise VideoError(
            path,
            f"lasts {duration_s / 3600:.1f} hours, over the limit of {MAX_HOURS}; split it",
        )
