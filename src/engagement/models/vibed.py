"""ViBED-Net (arXiv:2510.18016), from the cached features of its frozen backbone onwards."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from engagement.models.network import Network
from engagement.models.settings import VibedSettings
from engagement.models.temporal.registry import build_temporal


class VibedNetwork(Network):
    """A temporal network for each stream, concatenated into a two-layer head."""

    def __init__(
        self, settings: VibedSettings, shapes: Sequence[tuple[int, ...]], classes: int
    ) -> None:
        super().__init__()
        temporal = [build_temporal(settings.temporal, frames, width) for frames, width in shapes]
        self.temporal = nn.ModuleList(temporal)
        self.head = nn.Sequential(
            nn.Linear(sum(network.outputs for network in temporal), settings.head_hidden),
            nn.ReLU(),
            nn.Dropout(settings.head_dropout),
            nn.Linear(settings.head_hidden, classes),
        )

    def forward(self, *streams: Tensor) -> Tensor:
        pairs = zip(self.temporal, streams, strict=True)
        return self.head(torch.cat([network(stream) for network, stream in pairs], 1))
