"""Brings BatchNorm's running statistics, which lag in short runs, up to date."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


@torch.no_grad()
def recompute_batch_norms(module: nn.Module, batches: Iterable[Sequence[Tensor]]) -> list[Tensor]:
    """Average each BatchNorm's statistics over `batches`, with dropout off.

    Returns the module's output for each batch; without a BatchNorm, no batch is read.
    Modes and momenta are left as they were.
    """
    momenta = {norm: norm.momentum for norm in module.modules() if isinstance(norm, BATCH_NORMS)}
    if not momenta:
        return []
    modes = {part: part.training for part in module.modules()}
    outputs, clips = [], 0
    try:
        module.eval()
        for streams in batches:
            clips += len(streams[0])
            for norm in momenta:
                # A mean over clips: momentum None would weigh a final lone clip as a full batch.
                norm.train().momentum = len(streams[0]) / clips
            outputs.append(module(*streams))
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        for part, training in modes.items():
            part.training = training
    return outputs
