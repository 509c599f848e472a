"""What an augmented copy costs in the features stage, over its original."""

import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks.clips import write_clip
from benchmarks.measuring import print_table, spread
from benchmarks.plain_script import BACKBONE
from engagement.augmentation.drawing import draw_recipe
from engagement.augmentation.effects import EFFECTS
from engagement.augmentation.settings import AugmentSettings
from engagement.faces.records import record_track
from engagement.faces.settings import HaarSettings
from engagement.features.backbone import find_backbone
from engagement.features.extraction import feeder_for, record_features
from engagement.features.pixels import render_clip
from engagement.video.records import record_times


def costs(clip: Path, repeats: int) -> dict[str, str]:
    """CPU time for both streams. A copy has its original's frame times and boxes."""
    times_s = record_times(clip, 60)["times_s"]
    crops = None, record_track(clip, times_s, HaarSettings())["boxes"]
    backbone = find_backbone(BACKBONE, 224)

    def cpu_seconds(work, recipe) -> float:
        started = time.process_time()
        for boxes in crops:
            work(times_s=times_s, boxes=boxes, size=224, margin=0.0, recipe=recipe)
        return time.process_time() - started

    def render(**view) -> None:
        list(render_clip(clip, **view))

    feeder_for(backbone)
    ratios = defaultdict(list)
    for _ in range(repeats):
        # The backbone's time is the same for every copy, so it is spent only on the original.
        original_s = cpu_seconds(partial(record_features, clip, backbone), None)
        for kind in EFFECTS:
            recipe = draw_recipe(kind, "", AugmentSettings())
            extra_s = cpu_seconds(render, recipe) - cpu_seconds(render, None)
            ratios[kind].append(1 + extra_s / original_s)
    return {kind: spread(values, 2) for kind, values in ratios.items()}


def run(videos: Path, folder: Path, repeats: int) -> None:
    rows = []
    for size in ((640, 480), (1920, 1080)):
        clip = write_clip(videos, folder / f"{size[1]}.mp4", 0, 10, size)
        rows.append({"Frames": "{}×{}".format(*size), **costs(clip, repeats)})
    print_table("A copy's CPU time, over the original's", rows)
