"""Thirty shuffled steps of vibed_lstm on feature stores of DAiSEE's true size."""

import contextlib
import os
import sys
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.clips import paper_streams
from benchmarks.measuring import timed
from benchmarks.tables import print_table
from benchmarks.training import make_job
from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.pipeline.stages.train import open_reader
from engagement.runtime.devices import set_up_torch
from engagement.store.shards import ClipName, write_store
from engagement.training.examples import Batches
from engagement.training.loop import make_optimizer, train_epoch
from engagement.training.objective import Objective
from tests.projects import REPOSITORY
from tests.training.generated import levels

# DAiSEE's labelled clips, and six copies of its 247 rare training clips.
CLIPS = [ClipName(str(number)) for number in range(8571 + 6 * 247)]
STEPS = 30
STREAMS = ["scene", "face"]


def write_stores(folder: Path) -> None:
    random = np.random.default_rng(0)
    pool = random.random((64, 60, 1280), np.float32).astype(np.float16)
    for name in STREAMS:
        keys = {clip: clip.clip_id for clip in CLIPS}
        store = folder / paths.FEATURES / name
        write_store(store, keys, lambda key: {"features": pool[int(key) % 64]})
    os.sync()
    for shard in folder.rglob("*.h5"):  # so that reads come from the disk, as in a first epoch
        with shard.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def waiting_share() -> float:
    set_up_torch()
    settings, network, _, _ = make_job("vibed_lstm")
    reader = open_reader(
        Params(REPOSITORY / "params.yaml"),
        dict(zip(STREAMS, paper_streams(), strict=True)),
        set(CLIPS),
    )
    waits, read = [], reader.read

    def timed_read(clips):
        started = time.perf_counter()
        batch = read(clips)
        waits.append(time.perf_counter() - started)
        return batch

    reader.read = timed_read
    order = torch.randperm(len(CLIPS))[: STEPS * settings.batch_size]
    batches = Batches(reader, [CLIPS[index] for index in order], settings.batch_size)
    objective = Objective(settings, [0, 1, 2, 3], levels(), reader.device)
    optimizer, labels = make_optimizer(network, settings), (order % 4).to(reader.device)
    started = time.perf_counter()
    train_epoch(network, optimizer, objective, batches, labels, settings, 0, lambda: None)
    return sum(waits) / (time.perf_counter() - started)


def run(videos: Path, folder: Path, repeats: int) -> None:
    write_stores(folder)
    timing = timed("python", "-m", "benchmarks.feeding", folder, cwd=REPOSITORY)
    size_gb = sum(shard.stat().st_size for shard in folder.rglob("*.h5")) / 1e9
    row = {"Stores, GB": f"{size_gb:.1f}", "Waiting for data": timing.output.split()[-1]}
    print_table("Thirty steps at DAiSEE's size", [row | {"Peak MB": round(timing.peak_mb)}])


if __name__ == "__main__":
    with contextlib.chdir(sys.argv[1]):
        print(f"{waiting_share():.1%}")
