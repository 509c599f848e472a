"""Extraction and the backbones' float16, on a GPU."""

import statistics
import time
from pathlib import Path

import numpy as np

from benchmarks.backbone import least_cosines, packaged_backbones
from benchmarks.extraction import EXTRACT, PLAIN, REPRO, Contestants, make_dataset
from benchmarks.tables import print_table, spread
from engagement.runtime.devices import devices
from engagement.runtime.environment import worker_count
from engagement.streams.encoders.timm_torch import Backbone, TorchRunner

CLIPS_FOR_EACH_CORE, PLAIN_CLIPS = 15, 16


def extraction(videos: Path, folder: Path, repeats: int) -> None:
    """Each way also runs on six tiny clips, which gives its start-up."""
    contestants = Contestants(videos, folder)
    count = CLIPS_FOR_EACH_CORE * worker_count()
    clips = make_dataset(videos, folder / "clips", count, 10, (640, 480))
    ways = {
        PLAIN: (contestants.plain, clips[:PLAIN_CLIPS]),
        EXTRACT: (contestants.extract, clips),
        REPRO: (contestants.repro, clips),
    }
    rows, rates = [], []
    for name, (way, own) in ways.items():
        start_up_s = way(contestants.tiny).seconds
        seconds = [way(own).seconds for _ in range(repeats)]
        rates.append(len(own) / (statistics.median(seconds) - start_up_s))
        row = {"Way": name, "Clips": len(own), "Seconds": spread(seconds)}
        row |= {"Start-up, s": f"{start_up_s:.1f}", "Clips a second after it": f"{rates[-1]:.1f}"}
        rows.append(row | {"Speed-up": f"{rates[-1] / rates[0]:.1f}×" * (name != PLAIN)})
    print_table("Extraction", rows)


def backbones(videos: Path, folder: Path, repeats: int) -> None:
    rows = []
    for name, stream in packaged_backbones().items():
        exact = TorchRunner(Backbone(stream.encoder, stream), "cpu", batch_size=16)
        runner = TorchRunner(Backbone(stream.encoder, stream), devices()[0])
        row = {"Backbone": name} | least_cosines(videos, stream, exact, runner)
        shape = runner.batch_size, stream.size, stream.size, 3
        pictures, rates = list(np.random.default_rng(0).integers(0, 256, shape, np.uint8)), []
        for _ in range(10 * repeats):
            started = time.perf_counter()
            runner(pictures)
            rates.append(len(pictures) / (time.perf_counter() - started))
        rows.append(row | {"Frames a second": spread(rates, 0)})
    print_table("The backbones", rows)
