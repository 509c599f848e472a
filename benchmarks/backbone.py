"""The backbones' speed beside the processor's limit, and how far bfloat16 moves them."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import plain_script
from benchmarks.clips import UNSEEN_ACTORS, paper_streams
from benchmarks.measuring import matrix_product_gflops
from benchmarks.tables import print_table, spread
from engagement.pipeline.params import load_yaml
from engagement.streams.encoders.onnx import CPU_BATCH_SIZE, OnnxRunner, OnnxSettings
from engagement.streams.encoders.timm_bfloat16 import (
    Bfloat16Runner,
    Halves,
    cosines,
    halves_that_pass,
    has_native_bfloat16,
    split,
)
from engagement.streams.encoders.timm_torch import Backbone
from engagement.streams.feeder import Runner, run_in_batches
from engagement.streams.stream import Stream
from engagement.video.footage import Footage
from tests.projects import BACKBONE, REPOSITORY

FRAMES_OF_A_VIDEO = 8


def export(stream: Stream) -> tuple[bytes, OnnxRunner, Halves]:
    model = Backbone(stream.encoder, stream).export(CPU_BATCH_SIZE)
    return model, OnnxRunner(model, OnnxSettings(file="exported")), split(model)


def gflop_per_picture(network: torch.nn.Module) -> float:
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.zeros(1, 3, plain_script.SIZE, plain_script.SIZE))
    return counter.get_total_flops() / 1e9


def speed(videos: Path, folder: Path, repeats: int) -> None:
    network, (_, exact, halves) = plain_script.load_backbone(), export(paper_streams()[0])
    pictures = list(np.random.default_rng(0).integers(0, 256, (12, 224, 224, 3), np.uint8))
    ways: dict[tuple[str, str], Callable[[], object]] = {
        ("Eager torch", "float32"): lambda: plain_script.embed(network, pictures, 4),
        ("ONNX Runtime", "float32"): lambda: run_in_batches(exact, pictures),
    }
    if has_native_bfloat16():
        reduced = Bfloat16Runner(halves)
        ways["OpenVINO", "bfloat16"] = lambda: run_in_batches(reduced, pictures)
    gflop, spent_ms, limits_ms = gflop_per_picture(network), defaultdict(list), defaultdict(list)
    for _ in range(1 + 2 * repeats):  # the first warms up
        for (name, precision), way in ways.items():
            # This also leaves torch on one thread.
            gflops = matrix_product_gflops(getattr(torch, precision), threads=1)
            limits_ms[precision].append(1000 * gflop / gflops)
            started = time.process_time()
            way()
            spent_ms[name].append(1000 * (time.process_time() - started) / len(pictures))
    rows = []
    for name, precision in ways:
        limit_ms, own_ms = statistics.median(limits_ms[precision]), spent_ms[name][1:]
        row = {"Runtime": name, "Precision": precision, "ms a frame": spread(own_ms)}
        share = f"{limit_ms / statistics.median(own_ms):.0%}"
        rows.append(row | {"The limit, ms": f"{limit_ms:.1f}", "Share of the limit": share})
    print_table("The backbone on one thread", rows)


def real_pictures(videos: Path, stream: Stream) -> Iterator[np.ndarray]:
    """Whole frames and face crops."""
    takes = [max(videos.glob(f"java_sed/clips/{actor}-*.mp4")) for actor in UNSEEN_ACTORS]
    for video in takes + sorted((videos / "webcam").iterdir()):
        for crop in ({"crop": "none"}, {"crop": "haar", "detector": {}, "margin": stream.margin}):
            pixels = Stream(frames=FRAMES_OF_A_VIDEO, size=stream.size, backbone=None, **crop)
            yield from pixels.read(Footage(video))[2]


def packaged_backbones() -> dict[str, Stream]:
    dino = load_yaml(REPOSITORY / "recipes.yaml")["streams"]["face_dino"]
    return {
        "EfficientNetV2-S": paper_streams()[0],
        "EfficientNetV2-B0": Stream(frames=1, crop="none", backbone=BACKBONE).with_weights(),
        "DINOv2, as in `face_dino`": Stream(**dino).with_weights(),
    }


def least_cosines(videos: Path, stream: Stream, *runners: Runner) -> dict[str, str]:
    """Between two runners' vectors, for each group of pictures."""
    real = list(real_pictures(videos, stream))
    gains = np.geomspace(0.7, 0.03, len(real))[np.random.default_rng(1).permutation(len(real))]
    dimmed = [(frame * gain).astype(np.uint8) for frame, gain in zip(real, gains, strict=True)]
    groups = {f"{len(real)} real": real, "The same, dimmed": dimmed, "Black": [real[0] * 0]}
    return {
        group: f"{cosines(*(run_in_batches(runner, pictures) for runner in runners)).min():.5f}"
        for group, pictures in groups.items()
    }


def precision(videos: Path, folder: Path, repeats: int) -> None:
    if not has_native_bfloat16():
        print("\nThis processor has no bfloat16, so its agreement with float32 is not measured.")
        return
    rows = []
    for name, stream in packaged_backbones().items():
        model, exact, halves = export(stream)
        row = {"Backbone": name} | least_cosines(videos, stream, exact, Bfloat16Runner(halves))
        passes = halves_that_pass(model, exact, stream.size)
        rows.append(row | {"Runs in": "bfloat16" if passes else "float32"})
    print_table("The least cosine between bfloat16 and float32", rows)
