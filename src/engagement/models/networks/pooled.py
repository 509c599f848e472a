"""A linear classifier on statistics over time."""

from typing import ClassVar, Literal

import torch
from pydantic import field_validator
from torch import Tensor

from engagement.models.gaps import STATISTICS
from engagement.models.linear import LinearNetwork, signals_of
from engagement.models.network import NETWORKS, NetworkSettings, Shapes

Statistic = Literal["mean", "std", "max", "min", "delta"]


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
        parts = (signals_of(shape, name) for shape in shapes for name in settings.statistics)
        super().__init__([[signal for part in parts for signal in part]], classes)
        self.statistics = settings.statistics

    def summarise(self, *streams: Tensor) -> Tensor:
        """Every statistic of the first stream, then of the next, and so on: (batch, n)."""
        return torch.cat([STATISTICS[name](s) for s in streams for name in self.statistics], 1)
