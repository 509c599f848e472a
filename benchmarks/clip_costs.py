"""What augmentation adds to a clip, and how fast the CPU side alone can feed a GPU."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.clips import write_clip
from benchmarks.measuring import print_table, spread
from engagement.augmentation.drawing import draw_recipe
from engagement.augmentation.effects import EFFECTS
from engagement.augmentation.settings import AugmentSettings
from engagement.faces.records import record_track
from engagement.faces.settings import HaarSettings
from engagement.features.backbone import find_backbone
from engagement.features.extraction import record_features
from engagement.features.feeder import Feeder
from engagement.features.pixels import render_clip
from engagement.runtime.environment import worker_count
from engagement.video.records import record_check, record_times

BACKBONE = "tf_efficientnetv2_s.in21k_ft_in1k"


class FreeRunner:
    """A backbone that costs nothing, behind a GPU's batch size."""

    batch_size = 128

    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        return np.zeros((len(np.stack(pictures)), 1280), np.float32)


def cpu_seconds(work, *arguments, **options) -> float:
    started = time.process_time()
    work(*arguments, **options)
    return time.process_time() - started


def augmentation(clip: Path) -> dict[str, object]:
    """The backbone's time is the same for every copy, so it is measured once, with the original."""
    view = {**record_times(clip, 60), "boxes": None, "size": 224, "margin": 0.0}
    backbone = find_backbone(BACKBONE, 224)
    record_features(clip, backbone, **view | {"times_s": np.zeros(1)}, recipe=None)
    original_s = cpu_seconds(record_features, clip, backbone, **view, recipe=None)

    def render_s(recipe) -> float:
        return statistics.median(
            cpu_seconds(list, render_clip(clip, **view, recipe=recipe)) for _ in range(3)
        )

    plain_s = render_s(None)
    extra_s = {
        kind: render_s(draw_recipe(kind, "", AugmentSettings())) - plain_s for kind in EFFECTS
    }
    return {kind: f"{1 + extra / original_s:.2f}×" for kind, extra in extra_s.items()}


def clips_per_second(clips: list[Path], feeder: Feeder) -> float:
    """Every stage's work for both streams, from the index stage's check onwards."""

    def prepare(clip: Path) -> None:
        record_check(clip)
        times_s = record_times(clip, 60)["times_s"]
        for boxes in (None, record_track(clip, times_s, HaarSettings())["boxes"]):
            feeder.submit(render_clip(clip, times_s, boxes, 224, 0.0, None))[-1].result()

    started = time.perf_counter()
    with ThreadPoolExecutor(worker_count()) as pool:
        list(pool.map(prepare, clips))
    return len(clips) / (time.perf_counter() - started)


def run(videos: Path, folder: Path, repeats: int, gflops: float) -> None:
    rows = []
    for size in ((640, 480), (1920, 1080)):
        clip = write_clip(videos, folder / f"{size[1]}.mp4", 0, 10, size)
        rows.append({"Frames": "{}×{}".format(*size), **augmentation(clip)})
    print_table("A copy's CPU time, over the original's", rows)

    clips = [
        write_clip(videos, folder / f"{n}{('.avi', '.mp4')[n % 2]}", n, 10, (640, 480))
        for n in range(6)
    ]
    feeder = Feeder([FreeRunner()])
    rates = [
        clips_per_second(clips * worker_count(), feeder) / worker_count() for _ in range(repeats)
    ]
    print_table("With a backbone that costs nothing", [{"Clips a second, per core": spread(rates)}])
