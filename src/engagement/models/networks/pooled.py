"""A linear classifier on statistics over time."""

from collections.abc import Callable
from typing import ClassVar, Literal

import torch
from pydantic import field_validator
from torch import Tensor, nn

from engagement.models.network import (
    NETWORKS,
    LinearNetwork,
    NetworkSettings,
    Shapes,
)

Statistic = Literal["mean", "std", "max", "min", "delta"]
# Each maps (batch, frames, width) to (batch, width), and is finite for a single frame.
STATISTICS: dict[Statistic, Callable[[Tensor], Tensor]] = {
    "mean": lambda stream: stream.mean(1),
    # Torch's own `std` takes several times as long on a CPU.
    "std": lambda stream: (stream - stream.mean(1, keepdim=True)).square().mean(1).sqrt(),
    "max": lambda stream: stream.amax(1),
    "min": lambda stream: stream.amin(1),
    "delta": lambda stream: stream.diff(dim=1).abs().sum(1) / max(stream.shape[1] - 1, 1),
}


class PooledSettings(NetworkSettings):
    is_linear: ClassVar = True
    statistics: tuple[Statistic, ...] = ("mean", "std")

    @field_validator("statistics")
    @classmethod
    def _each_once(cls, statistics: tuple[Statistic, ...]) -> tuple[Statistic, ...]:
        if not statistics or len(set(statistics)) < len(statistics):
            raise ValueError(f"name at least one statistic, and each once: got {list(statistics)}")
        return statistics


@NETWORKS.register("pooled", PooledSettings)
class PooledNetwork(LinearNetwork):
    def __init__(self, settings: PooledSettings, shapes: Shapes, classes: int) -> None:
        super().__init__()
        self.statistics = settings.statistics
        self.linear = nn.Linear(len(self.statistics) * sum(width for _, width in shapes), classes)

    def summarise(self, *streams: Tensor) -> Tensor:
        """Every statistic of the first stream, then of the next, and so on: (batch, n)."""
        return torch.cat(
            [STATISTICS[name](stream) for stream in streams for name in self.statistics], 1
        )
