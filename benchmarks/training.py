"""Training steps through our loop, beside a plain PyTorch loop with stock layers.

Each side runs in its own process, because ours changes settings of the whole process.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measuring import print_table, spread, timed
from engagement.models.registry import build_network
from engagement.models.temporal.transformers import TokenLinear
from engagement.project.check import check_params
from engagement.runtime.environment import devices
from engagement.runtime.torch_setup import set_up_torch
from engagement.training.examples import Batches
from engagement.training.loop import make_optimizer, train_epoch
from engagement.training.objective import Objective
from tests.projects import REPOSITORY
from tests.training.generated import fold_of

MODELS = ["vibed_lstm", "vibed_transformer", "refeip"]
WARM_UP_STEPS = 2


def make_job(name: str):
    """The model at the paper's size, and one batch of random clips with their labels."""
    model = check_params(REPOSITORY / "params.yaml").models[name]
    random, batch = np.random.default_rng(0), model.training.batch_size
    streams = list(random.random((2, batch, 60, 1280), np.float32).astype(np.float16))
    if model.network.reads == "pixels":
        streams = [random.integers(0, 256, (batch, 16, 112, 112, 3), np.uint8)]
    torch.manual_seed(0)
    network = build_network(model.network, [stream.shape[1:] for stream in streams], 4)
    return model.training, network.to(devices()[0]), streams, np.arange(batch) % 4


def our_step(settings, network, streams, labels):
    set_up_torch()
    reader, fold = fold_of(streams, labels, train=len(labels), device=devices()[0])
    objective = Objective(settings, fold.train.labels, 4, reader.device)
    optimizer, targets = make_optimizer(network, settings), torch.tensor(labels).to(reader.device)
    batches = Batches(reader, fold.train.clips, settings.batch_size)
    return lambda: train_epoch(network, optimizer, objective, batches, targets, lambda: None)


def plain_step(settings, network, streams, labels):
    """The same weights and dropout draws, with stock linear layers, layout and optimiser."""
    for module in network.modules():
        if isinstance(module, TokenLinear):
            module.__class__ = nn.Linear
    if hasattr(network, "encoder"):
        network.encoder.resnet.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    rates = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
    optimizer = torch.optim.AdamW(network.parameters(), **rates)
    if settings.optimizer == "sgd":
        optimizer = torch.optim.SGD(network.parameters(), momentum=settings.momentum, **rates)
    tensors = [torch.from_numpy(stream) for stream in streams]
    data = [tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors]
    dataset = torch.utils.data.TensorDataset(*data, torch.tensor(labels))
    loader = torch.utils.data.DataLoader(dataset, len(labels), generator=torch.Generator())

    def step() -> float:
        *inputs, targets = (tensor.to(devices()[0]) for tensor in next(iter(loader)))
        loss = nn.functional.cross_entropy(network(*inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def gflop_per_step(name: str) -> float:
    """Matrix products and convolutions alone, counted on one clip."""
    settings, network, streams, _ = make_job(name)
    network.cpu()
    clip = [torch.from_numpy(stream[:1]) for stream in streams]
    # The counter cannot see inside oneDNN's LSTM, and takes a grouped convolution's backward
    # pass for a dense one's. So it counts the forward pass, which the backward repeats twice.
    without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with without_onednn, FlopCounterMode(display=False) as counter:
        network(*(tensor.float() if tensor.is_floating_point() else tensor for tensor in clip))
    # The first layer passes no gradient back to its input.
    first = ("weight_ih_l0", "embedding.weight") if name != "refeip" else ()
    unneeded = sum(
        2 * 60 * p.numel() for key, p in network.named_parameters() if key.endswith(first)
    )
    return (3 * counter.get_total_flops() - unneeded) * settings.batch_size / 1e9


def run(videos: Path | None, folder: Path, repeats: int, gflops: float | None) -> None:
    rows = []
    for name in MODELS:
        command = "python", "-m", "benchmarks.training", name, WARM_UP_STEPS + 2 + repeats
        timings = [timed(*command, side, cwd=REPOSITORY) for side in ("plain", "ours")]
        plain, ours = (json.loads(timing.output.splitlines()[-1]) for timing in timings)
        plain_s, ours_s = (statistics.median(side["seconds"]) for side in (plain, ours))
        gap = np.abs(np.divide(ours["losses"], plain["losses"]) - 1).max()
        rows.append(
            {
                "Model": f"`{name}`",
                "Plain step, s": spread(plain["seconds"], 3),
                "Our step, s": spread(ours["seconds"], 3),
                "Speed-up": f"{plain_s / ours_s:.2f}×",
                "Share of the limit": f"{gflop_per_step(name) / gflops / ours_s:.0%}"
                if gflops
                else "",
                "Largest relative gap in loss": f"{gap:.0e}",
                "Peak MB, plain and ours": ", ".join(f"{timing.peak_mb:.0f}" for timing in timings),
            }
        )
    print_table("Training", rows)


if __name__ == "__main__":
    name, steps, side = sys.argv[1:]
    step = {"ours": our_step, "plain": plain_step}[side](*make_job(name))
    losses, marks = [], [time.perf_counter()]
    for _ in range(int(steps)):
        losses.append(step())
        marks.append(time.perf_counter())
    print(json.dumps({"losses": losses, "seconds": np.diff(marks)[WARM_UP_STEPS:].tolist()}))
