"""Training steps through our loop, beside a plain PyTorch loop with stock layers.

Each side runs in its own process, because ours changes settings of the whole process.
"""

import json
import re
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measuring import matrix_product_gflops
from benchmarks.tables import print_table, spread
from engagement.models.heads.transformers import TokenLinear
from engagement.models.layers.attention import DilatedDepthwise
from engagement.models.network import Shape, as_inputs, build_network
from engagement.pipeline.params import Params
from engagement.runtime.devices import devices, set_up_torch
from engagement.training.examples import Batches
from engagement.training.loop import make_optimizer, train_epoch
from engagement.training.objective import Objective
from tests.projects import REPOSITORY
from tests.training.generated import fold_of, levels

MODELS = ["vibed_lstm", "vibed_transformer", "refeip"]
WARM_UP_STEPS = 3


def make_job(name: str):
    """The model at the paper's size, and one batch of random clips with their labels."""
    model = Params(REPOSITORY / "params.yaml").model(name)
    random, batch = np.random.default_rng(0), model.training.batch_size
    streams = list(random.random((2, batch, 60, 1280), np.float32).astype(np.float16))
    if model.network.reads == "pixels":
        streams = [random.integers(0, 256, (batch, 16, 112, 112, 3), np.uint8)]
    torch.manual_seed(0)
    network = build_network(model.network, [Shape.of(stream.shape[1:]) for stream in streams], 4)
    settings = model.training.model_copy(
        update={"warmup_steps": 0}
    )  # each step counts as the first
    return settings, network.to(devices()[0]), streams, np.arange(batch) % 4


def our_step(settings, network, streams, labels):
    set_up_torch()
    reader, fold = fold_of(streams, labels, train=len(labels), device=devices()[0])
    objective = Objective(settings, fold.train.labels, levels(), reader.device)
    optimizer, targets = make_optimizer(network, settings), torch.tensor(labels).to(reader.device)
    batches = Batches(reader, fold.train.clips, settings.batch_size)
    return lambda: train_epoch(
        network, optimizer, objective, batches, targets, settings, 0, lambda: None
    )


def use_stock_layers(network):
    for module in network.modules():
        if isinstance(module, TokenLinear | DilatedDepthwise):
            module.__class__ = type(module).__base__
    if hasattr(network, "encoder"):
        resnet = network.encoder.resnet
        resnet.maxpool, resnet.act1 = resnet.maxpool
        resnet.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())


def plain_step(settings, network, streams, labels):
    """The same weights and dropout draws, with stock layers, layout and optimiser."""
    use_stock_layers(network)
    rates = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
    optimizer = torch.optim.AdamW(network.parameters(), **rates)
    if settings.optimizer == "sgd":
        optimizer = torch.optim.SGD(network.parameters(), momentum=settings.momentum, **rates)
    data = as_inputs(map(torch.from_numpy, streams))
    dataset = torch.utils.data.TensorDataset(*data, torch.tensor(labels))
    loader = torch.utils.data.DataLoader(dataset, len(labels), generator=torch.Generator())

    def step() -> float:
        *inputs, targets = (tensor.to(devices()[0]) for tensor in next(iter(loader)))
        loss = nn.functional.cross_entropy(network(*inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        if settings.max_gradient_norm:
            nn.utils.clip_grad_norm_(network.parameters(), settings.max_gradient_norm)
        optimizer.step()
        return loss.item()

    return step


SIDES = {"plain": plain_step, "ours": our_step}


def gflop_per_step(name: str) -> float:
    """Matrix products and convolutions alone, counted on one clip."""
    settings, network, streams, _ = make_job(name)
    use_stock_layers(network.cpu())
    clip = as_inputs(torch.from_numpy(stream[:1]) for stream in streams)
    # The counter cannot see inside oneDNN's LSTM, and takes a grouped convolution's backward
    # pass for a dense one's. So it counts the forward pass, which the backward repeats twice.
    without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with without_onednn, FlopCounterMode(display=False) as counter:
        network(*clip)
    # The first layer passes no gradient back to its input.
    first = ("weight_ih_l0", "embedding.weight") if name != "refeip" else ()
    unneeded = sum(
        2 * 60 * p.numel() for key, p in network.named_parameters() if key.endswith(first)
    )
    return (3 * counter.get_total_flops() - unneeded) * settings.batch_size / 1e9


def race(name: str, rounds: int) -> tuple[list[pd.DataFrame], float]:
    """The plain loop's steps and ours, and the limit, in turns: a shared machine's speed drifts."""
    command = sys.executable, "-m", "benchmarks.training", name
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with ExitStack() as stack:
        sides = {
            stack.enter_context(subprocess.Popen([*command, side], cwd=REPOSITORY, **pipes)): []
            for side in SIDES
        }
        gflops = []
        for _ in range(WARM_UP_STEPS + rounds):
            for process, steps in sides.items():
                process.stdin.write("step\n")
                steps.append(json.loads(process.stdout.readline()))
            gflops.append(matrix_product_gflops() if devices() == ["cpu"] else np.nan)
    return list(map(pd.DataFrame, sides.values())), statistics.median(gflops[WARM_UP_STEPS:])


def run(videos: Path, folder: Path, repeats: int) -> None:
    rows = []
    for name in MODELS:
        (plain, ours), gflops = race(name, 2 * repeats + 1 if devices() == ["cpu"] else 30)
        plain_s, ours_s = (list(side.seconds[WARM_UP_STEPS:]) for side in (plain, ours))
        step_s = statistics.median(ours_s)
        share = f"{gflop_per_step(name) / gflops / step_s:.0%} of {gflops:.0f}"
        rows.append(
            {
                "Model": f"`{name}`",
                "Plain step, s": spread(plain_s, 3),
                "Our step, s": spread(ours_s, 3),
                "Speed-up": f"{statistics.median(plain_s) / step_s:.2f}×",
                "Share of the limit": share,
                "Largest relative gap in loss": f"{(ours.loss / plain.loss - 1).abs().max():.0e}",
                "Peak MB, plain and ours": f"{plain.peak_mb.max():.0f}, {ours.peak_mb.max():.0f}",
            }
        )
        if devices() != ["cpu"]:  # The limit and the memory are the processor's.
            del rows[-1]["Share of the limit"], rows[-1]["Peak MB, plain and ours"]
    print_table("Training", rows)


if __name__ == "__main__":
    name, side = sys.argv[1:]
    step = SIDES[side](*make_job(name))
    for _ in sys.stdin:
        started, loss = time.perf_counter(), step()
        seconds = time.perf_counter() - started
        # Unlike getrusage's, this peak does not start at the parent's size.
        peak_kb = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
        print(json.dumps({"loss": loss, "seconds": seconds, "peak_mb": peak_kb / 1024}), flush=True)
