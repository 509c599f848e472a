"""What an augmented copy costs in the features stage, over its original."""

import time
from collections import defaultdict
from pathlib import Path

from benchmarks.clips import paper_streams, write_clip
from benchmarks.tables import print_table, spread
from engagement.streams.augmentation import AugmentSettings, draw_recipe
from engagement.streams.effects import EFFECTS
from engagement.streams.stream import Stream, View
from engagement.video.footage import Footage


def costs(clip: Path, repeats: int) -> dict[str, str]:
    """CPU time for both streams. A copy has its original's frame times and boxes."""
    streams = paper_streams()
    times_s = streams[0].sample(Footage(clip))
    tracks = [stream.follow(Footage(clip), times_s) for stream in streams]

    def cpu_seconds(work, recipe) -> float:
        started = time.process_time()
        for stream, track in zip(streams, tracks, strict=True):
            work(stream, Footage(clip), times_s, track, recipe)
        return time.process_time() - started

    def render(*view) -> None:
        list(View(*view).pictures())

    streams[0].load_encoder()
    ratios = defaultdict(list)
    for _ in range(repeats):
        # The backbone's time is the same for every copy, so it is spent only on the original.
        original_s = cpu_seconds(Stream.encode, None)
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
