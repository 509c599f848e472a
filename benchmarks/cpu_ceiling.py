"""How fast the CPU side alone can feed a GPU."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.clips import paper_streams, write_clip
from benchmarks.tables import print_table, spread
from engagement.runtime.environment import worker_count
from engagement.streams.feeder import Feeder
from engagement.streams.stream import View
from engagement.video.decoding.frames import verify
from engagement.video.footage import Footage


class FreeRunner:
    """A backbone that costs nothing, behind a GPU's batch size."""

    batch_size = 128

    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        return np.zeros((len(np.stack(pictures)), 1280), np.float32)


def clips_per_second(clips: list[Path], feeder: Feeder) -> float:
    """Every stage's work for both streams, from the index stage's check onwards."""

    streams = paper_streams()

    def prepare(clip: Path) -> None:
        verify(clip)
        times_s = streams[0].sample(Footage(clip))
        for stream in streams:
            track = stream.follow(Footage(clip), times_s)
            feeder.run(View(stream, Footage(clip), times_s, track).pictures())

    started = time.perf_counter()
    with ThreadPoolExecutor(worker_count()) as pool:
        list(pool.map(prepare, clips))
    return len(clips) / (time.perf_counter() - started)


def run(videos: Path, folder: Path, repeats: int) -> None:
    clips = [
        write_clip(videos, folder / f"{n}{('.avi', '.mp4')[n % 2]}", n, 10, (640, 480))
        for n in range(6)
    ]
    feeder = Feeder([FreeRunner()])
    rates = [
        clips_per_second(clips * worker_count(), feeder) / worker_count() for _ in range(repeats)
    ]
    print_table("With a backbone that costs nothing", [{"Clips a second, per core": spread(rates)}])
