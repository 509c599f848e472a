"""Videos to both streams' features: the plain script, `dvc repro` and `engagement extract`."""

import shutil
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

import engagement
from benchmarks import plain_script
from benchmarks.clips import FPS, task_file, write_clip
from benchmarks.measuring import Timing, timed
from benchmarks.processor import is_held_to_avx2
from benchmarks.tables import print_table, spread
from engagement.runtime.environment import worker_count
from engagement.streams.encoders.timm_bfloat16 import has_native_bfloat16
from tests.projects import REPOSITORY, Project

FEATURE_STAGES = ["features@scene", "features@face"]
PLAIN, EXTRACT, FAST = "Plain script", "`engagement extract`", "`extract`, preset `fast`"
REPRO = "`dvc repro`, to the features"


@cache
def best_batch_size() -> int:
    """The plain script's fastest."""
    if plain_script.ON_GPU:
        return plain_script.FRAMES
    torch.set_num_threads(worker_count())
    backbone = plain_script.load_backbone()
    pictures = list(np.zeros((20, 224, 224, 3), np.uint8))
    seconds = defaultdict(list)
    for size in (1, 2, 4, 10, 20) * 2:
        started = time.perf_counter()
        plain_script.embed(backbone, pictures, size)
        seconds[size].append(time.perf_counter() - started)
    return min(seconds, key=lambda size: min(seconds[size]))


def make_dataset(videos: Path, folder: Path, count: int, seconds: float, size: tuple) -> list[Path]:
    """AVI and MP4 in turn, with a label table."""
    paths = [folder / f"{number}{('.avi', '.mp4')[number % 2]}" for number in range(count)]
    with ThreadPoolExecutor(worker_count()) as pool:
        list(pool.map(partial(write_clip, videos, seconds=seconds, size=size), paths, range(count)))
    rows = [f"{path.name},{number % 2},{number // 2}\n" for number, path in enumerate(paths)]
    (folder / "labels.csv").write_text("".join(["file,label,subject\n", *rows]))
    return paths


class Contestants:
    """Each starts from no results, but keeps the backbones that an earlier one exported."""

    def __init__(self, videos: Path, folder: Path) -> None:
        self.videos, self.folder, self.cache = videos, folder, folder / "cache"
        self.tiny = make_dataset(videos, folder / "tiny", 6, 2 / FPS, (640, 480))

    def plain(self, clips: list[Path]) -> Timing:
        script = "python", "-m", "benchmarks.plain_script", best_batch_size()
        return timed(*script, self._empty("out"), *clips, cwd=REPOSITORY)

    def extract(self, clips: list[Path], cwd: Path | None = None, **variables: str) -> Timing:
        command = "engagement", "extract", *clips, "--out", self._empty("out")
        return self._timed(*command, cwd=cwd or self.folder, **variables)

    def fast(self, clips: list[Path]) -> Timing:
        return self.extract(clips, self._project(clips, "fast").folder)

    def repro(self, clips: list[Path]) -> Timing:
        return self._timed("dvc", "repro", *FEATURE_STAGES, cwd=self._ready(self._project(clips)))

    def behaviour(self, clips: list[Path]) -> Timing:
        project = self._project(clips, models=["behaviour"])
        shutil.copy(task_file(), project / "weights")
        return self._timed("dvc", "repro", cwd=self._ready(project))

    def race(
        self, ways: dict[str, Callable], count: int, seconds: int, size: tuple, repeats: int
    ) -> list[dict[str, object]]:
        """A row for each way, against the first. They take turns, as a machine's speed drifts."""
        clips = make_dataset(self.videos, self._empty("clips"), count, seconds, size)
        timings = defaultdict(list)
        for name in ways.keys() & {EXTRACT, FAST}:
            ways[name](self.tiny[:1])  # exports its backbone
        for _ in range(repeats):
            for name, way in ways.items():
                timings[name].append(way(clips))
        medians = {name: statistics.median(t.seconds for t in timings[name]) for name in ways}
        return [
            {
                "Clips": "{} of {} s, {}×{}".format(count, seconds, *size) * (name == PLAIN),
                "Way": name,
                "Seconds": spread([timing.seconds for timing in timings[name]]),
                "Speed-up": f"{medians[PLAIN] / median:.2f}×" * (name != PLAIN),
                "Peak MB": round(max(timing.peak_mb for timing in timings[name])),
            }
            for name, median in medians.items()
        ]

    def _timed(self, *command: object, cwd: Path, **variables: str) -> Timing:
        for kind in self.cache.glob("*/"):
            if kind.name != "backbones":
                shutil.rmtree(kind)
        return timed(*command, cwd=cwd, ENGAGEMENT_CACHE=self.cache, **variables)

    def _project(self, clips: list[Path], preset: str = "paper", **options: object) -> Project:
        engagement.init(folder := self._empty("project"), dataset=clips[0].parent, **options)
        project = Project(folder)
        project.set_params({"preset": preset})
        return project

    def _ready(self, project: Project) -> Path:
        project.run("dvc", "repro", "demo")
        return project.folder

    def _empty(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir()
        return self.folder / name


def run(videos: Path, folder: Path, repeats: int) -> None:
    contestants = Contestants(videos, folder)
    ways = {PLAIN: contestants.plain, EXTRACT: contestants.extract}
    if has_native_bfloat16():
        ways["`extract` in float32"] = partial(contestants.extract, ENGAGEMENT_PRECISION="float32")
    if not is_held_to_avx2():
        ways |= {REPRO: contestants.repro, FAST: contestants.fast}
    ways["`dvc repro`, to a `behaviour` report"] = contestants.behaviour
    print_table("Extraction", contestants.race(ways, 30, 10, (640, 480), repeats))


def large_clips(videos: Path, folder: Path, repeats: int) -> None:
    contestants = Contestants(videos, folder)
    ways = {PLAIN: contestants.plain, EXTRACT: contestants.extract, FAST: contestants.fast}
    cases = (3, 10, (1920, 1080)), (2, 120, (640, 480))
    rows = [row for case in cases for row in contestants.race(ways, *case, repeats)]
    print_table("Extraction of large clips", rows)


def start_up(videos: Path, folder: Path, repeats: int) -> None:
    contestants = Contestants(videos, folder)
    extract = partial(contestants.extract, contestants.tiny[:1])
    first_use = extract()
    ways = {
        "Plain script, with no clip": partial(contestants.plain, []),
        "`dvc repro`, to the features of six clips of two frames": partial(
            contestants.repro, contestants.tiny
        ),
        "`engagement --help`": partial(timed, "engagement", "--help", cwd=folder),
        "`engagement extract`, with a clip of two frames": extract,
    }
    seconds = {name: [way().seconds for _ in range(repeats)] for name, way in ways.items()}
    seconds["The same, on the backbone's first use"] = [first_use.seconds]
    print_table("Start-up", [{"Way": way, "Seconds": spread(s, 2)} for way, s in seconds.items()])
