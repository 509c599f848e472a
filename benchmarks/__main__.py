"""Run the benchmarks, and print their tables as Markdown."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    augmentation,
    behaviour,
    cpu_ceiling,
    extraction,
    face_detectors,
    feeding,
    long_video,
    prediction,
    recordings,
    rehearsal,
    training,
)
from engagement.runtime.environment import worker_count

MODULES = (
    extraction,
    face_detectors,
    augmentation,
    behaviour,
    cpu_ceiling,
    training,
    feeding,
    prediction,
    long_video,
    recordings,
    rehearsal,
)
BENCHMARKS = {module.__name__.removeprefix("benchmarks."): module for module in MODULES}

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    description=__doc__,
    epilog="`make bench VIDEOS=...` also installs the baselines.",
)
parser.add_argument(
    "videos", type=Path, metavar="VIDEOS", help="the folder with java_sed/ and webcam/"
)
parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
parser.add_argument("--repeats", type=int, default=3)
arguments = parser.parse_args()
for pattern in ("java_sed/clips/*.mp4", "webcam/*.mp4"):
    if not any(arguments.videos.glob(pattern)):
        parser.error(f"VIDEOS, {arguments.videos}, holds no {pattern}. See docs/performance.md.")
if arguments.repeats < 1:
    parser.error("--repeats is at least 1")

print(f"On {worker_count()} cores.")
for name in arguments.only:
    with tempfile.TemporaryDirectory() as scratch:
        BENCHMARKS[name].run(arguments.videos.resolve(), Path(scratch), arguments.repeats)
