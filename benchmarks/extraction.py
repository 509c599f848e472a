"""Videos to both streams' features: the plain script, `dvc repro` and `engagement extract`."""

import shutil
import statistics
import time
from collections import defaultdict
from concurrent.futures import wait
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import engagement
from benchmarks import plain_script
from benchmarks.clips import FPS, paper_streams, write_clip
from benchmarks.measuring import Timing, matrix_product_gflops, print_table, spread, timed
from tests.projects import REPOSITORY, Project

# The number of clips, their length in seconds, and their size.
CASES = {
    "10 s, 640×480": (30, 10, (640, 480)),
    "10 s, 1920×1080": (3, 10, (1920, 1080)),
    "2 min, 640×480": (2, 120, (640, 480)),
}
FEATURE_STAGES = ["features@scene", "features@face"]


def best_batch_size() -> tuple[int, float]:
    """The plain script's fastest batch size, and the backbone's GFLOP for one picture."""
    backbone = plain_script.load_backbone()
    pictures = list(np.zeros((20, 224, 224, 3), np.uint8))
    seconds = defaultdict(list)
    for size in (1, 2, 4, 10, 20) * 2:
        started = time.perf_counter()
        plain_script.embed(backbone, pictures, size)
        seconds[size].append(time.perf_counter() - started)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        backbone(torch.zeros(1, 3, 224, 224))
    return min(seconds, key=lambda size: min(seconds[size])), counter.get_total_flops() / 1e9


def make_dataset(videos: Path, folder: Path, count: int, seconds: float, size: tuple) -> list[Path]:
    """AVI and MP4 in turn, with a label table."""
    paths = [folder / f"{number}{('.avi', '.mp4')[number % 2]}" for number in range(count)]
    for number, path in enumerate(paths):
        write_clip(videos, path, number, seconds, size)
    rows = [f"{path.name},{number % 2},{number // 2}\n" for number, path in enumerate(paths)]
    (folder / "labels.csv").write_text("".join(["file,label,subject\n", *rows]))
    return paths


class Contestants:
    """Each starts from no results. Weights are downloaded, and the ONNX export is made, before."""

    def __init__(self, folder: Path, batch_size: int) -> None:
        self.folder, self.batch_size = folder, batch_size
        self.cache = folder / "cache"

    def plain(self, clips: list[Path]) -> Timing:
        script = "python", "-m", "benchmarks.plain_script", self.batch_size
        return timed(*script, self._empty("out"), *clips, cwd=REPOSITORY)

    def extract(self, clips: list[Path], cwd: Path | None = None) -> Timing:
        command = "engagement", "extract", *clips, "--out", self._empty("out")
        return timed(*command, cwd=cwd or self.folder, ENGAGEMENT_CACHE=self.cache)

    def fast(self, clips: list[Path]) -> Timing:
        return self.extract(clips, self._project(clips, "fast").folder)

    def repro(self, clips: list[Path]) -> Timing:
        project = self._project(clips, "paper")
        for kind in ("checks", "samples", "faces", "features"):
            shutil.rmtree(self.cache / kind, ignore_errors=True)
        project.run("dvc", "repro", "demo")
        return timed(
            "dvc", "repro", *FEATURE_STAGES, cwd=project.folder, ENGAGEMENT_CACHE=self.cache
        )

    def _project(self, clips: list[Path], preset: str) -> Project:
        engagement.init(folder := self._empty("project"), dataset=clips[0].parent)
        project = Project(folder)
        project.set_params({"preset": preset})
        return project

    def _empty(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir()
        return self.folder / name


def backbone_shares(gflop_per_picture: float, rounds: int) -> list[float]:
    """The share of the limit, in percent, that the backbone reaches with nothing else to do."""
    feeder = paper_streams()[0].load_encoder().feeder
    pictures = np.random.default_rng(0).integers(0, 256, (60, 224, 224, 3), np.uint8)
    shares = []
    for _ in range(1 + rounds):
        gflops, started = matrix_product_gflops(), time.perf_counter()
        wait(feeder.submit(pictures))
        seconds = time.perf_counter() - started
        shares.append(100 * len(pictures) * gflop_per_picture / gflops / seconds)
    return shares[1:]


def run(videos: Path, folder: Path, repeats: int) -> None:
    batch_size, gflop_per_picture = best_batch_size()
    contestants = Contestants(folder, batch_size)
    ways = {
        f"Plain script, batches of {batch_size}": contestants.plain,
        "`engagement extract`": contestants.extract,
        "`dvc repro`": contestants.repro,
        "`engagement extract`, preset `fast`": contestants.fast,
    }
    tiny = make_dataset(videos, folder / "tiny", 6, 2 / FPS, (640, 480))
    first_use = contestants.extract(tiny[:1])
    contestants.fast(tiny[:1])
    start_up = {
        "Plain script, with no clip": contestants.plain([]),
        "`engagement extract`, with a clip of two frames": contestants.extract(tiny[:1]),
        "The same on first use, which exports the backbone": first_use,
        "`dvc repro`, with six such clips": contestants.repro(tiny),
    }

    rows = []
    for number, (case, (count, seconds, size)) in enumerate(CASES.items()):
        clips = make_dataset(videos, folder / f"clips{number}", count, seconds, size)
        timings, gflops = defaultdict(list), []
        for _ in range(repeats):
            for name, way in ways.items():
                # The pipeline needs enough people for three splits.
                if way != contestants.repro or count >= 6:
                    gflops.append(matrix_product_gflops())  # a shared machine's speed drifts
                    timings[name].append(way(clips))
        rate = statistics.median(gflops)
        limit_s = count * 2 * plain_script.FRAMES * gflop_per_picture / rate
        medians = {name: statistics.median(t.seconds for t in timings[name]) for name in timings}
        rows += [
            {
                "Clips": f"{count} of {case}",
                "Way": name,
                "Seconds": spread([timing.seconds for timing in timings[name]]),
                "Speed-up": f"{next(iter(medians.values())) / median:.2f}×",
                "Share of the limit": ""
                if "fast" in name
                else f"{limit_s / median:.0%} of {rate:.0f}",
                "Peak MB": round(max(timing.peak_mb for timing in timings[name])),
            }
            for name, median in medians.items()
        ]
    print_table("Extraction, start-up included", rows)
    shares = backbone_shares(gflop_per_picture, 3 * repeats)
    print_table("The backbone alone", [{"Share of the limit, %": spread(shares, 0)}])
    print_table(
        "Start-up", [{"Way": name, "Seconds": f"{t.seconds:.1f}"} for name, t in start_up.items()]
    )
