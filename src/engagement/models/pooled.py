"""A linear classifier on statistics over time."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from engagement.models.network import Network
from engagement.models.settings import PooledSettings, Statistic

# Each maps (batch, frames, width) to (batch, width), and is finite for a single frame.
STATISTICS: dict[Statistic, Callable[[Tensor], Tensor]] = {
    "mean": lambda stream: stream.mean(1),
    # Torch's own `std` takes several times as long on a CPU.
    "std": lambda stream: (stream - stream.mean(1, keepdim=True)).square().mean(1).sqrt(),
    "max": lambda stream: stream.amax(1),
    "min": lambda stream: stream.amin(1),
    "delta": lambda stream: stream.diff(dim=1).abs().sum(1) / max(stream.shape[1] - 1, 1),
}


class PooledNetwork(Network):
    def __init__(
        self, settings: PooledSettings, shapes: Sequence[tuple[int, ...]], classes: int
    ) -> None:
        super().__init__()
        self.statistics = settings.statistics
        self.linear = nn.Linear(len(self.statistics) * sum(width for _, width in shapes), classes)

    def summarise(self, *streams: Tensor) -> Tensor:
        """Every statistic of the first stream, then of the next, and so on: (batch, n)."""
        return torch.cat(
            [STATISTICS[name](stream) for stream in streams for name in self.statistics], 1
        )

    def forward(self, *streams: Tensor) -> Tensor:
        return self.linear(self.summarise(*streams))
