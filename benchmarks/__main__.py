"""Run the benchmarks, and print their tables as Markdown."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    augmentation,
    backbone,
    behaviour,
    cpu_ceiling,
    extraction,
    face_detectors,
    feeding,
    gpu,
    groups,
    long_video,
    prediction,
    recordings,
    rehearsal,
    training,
)
from benchmarks.processor import is_held_to_avx2, run_held_to_avx2
from benchmarks.tables import DOCS_VARIABLE
from engagement.runtime.devices import devices, has_avx512

BENCHMARKS = {
    "extraction": extraction.run,
    "large_clips": extraction.large_clips,
    "start_up": extraction.start_up,
    "backbone": backbone.speed,
    "precision": backbone.precision,
    "face_detectors": face_detectors.run,
    "augmentation": augmentation.run,
    "behaviour": behaviour.run,
    "cpu_ceiling": cpu_ceiling.run,
    "training": training.run,
    "feeding": feeding.run,
    "prediction": prediction.run,
    "galleries": groups.galleries,
    "gallery_speed": groups.gallery_speed,
    "gallery_memory": groups.gallery_memory,
    "long_video": long_video.run,
    "recordings": recordings.run,
    "rehearsal": rehearsal.run,
}
if devices() != ["cpu"]:
    BENCHMARKS = {
        "extraction": gpu.extraction,
        "backbone": gpu.backbones,
        "training": training.run,
        "prediction": prediction.run,
    }
ALSO_WITH_AVX2 = ["extraction", "backbone"]

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    description=__doc__,
    epilog="`make bench VIDEOS=...` also installs the baselines.",
)
parser.add_argument(
    "videos", type=Path, metavar="VIDEOS", help="the folder with java_sed/ and webcam/"
)
parser.add_argument("--only", nargs="+", choices=BENCHMARKS)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
parser.add_argument("--write", action="store_true", help="also put the tables in docs/")
arguments = parser.parse_args()
for pattern in ("java_sed/clips/*.mp4", "webcam/*.mp4"):
    if not any(arguments.videos.glob(pattern)):
        parser.error(f"VIDEOS, {arguments.videos}, holds no {pattern}. See docs/performance.md.")
if arguments.repeats < 1:
    parser.error("--repeats is at least 1")
if arguments.write:
    os.environ[DOCS_VARIABLE] = str(Path(__file__).resolve().parents[1] / "docs")

if arguments.avx2 and not is_held_to_avx2():
    sys.exit(run_held_to_avx2(sys.executable, *sys.orig_argv[1:]))
for name in arguments.only or BENCHMARKS:
    with tempfile.TemporaryDirectory() as scratch:
        BENCHMARKS[name](arguments.videos.resolve(), Path(scratch), arguments.repeats)
if not arguments.only and has_avx512() and devices() == ["cpu"]:
    sys.exit(run_held_to_avx2(sys.executable, *sys.orig_argv[1:], "--only", *ALSO_WITH_AVX2))
