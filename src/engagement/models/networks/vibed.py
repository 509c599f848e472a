"""ViBED-Net (arXiv:2510.18016), from the cached features of its frozen backbone onwards."""

from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from engagement.models.head import AnyHead, Probability, build_head
from engagement.models.network import (
    NETWORKS,
    Network,
    SequenceSettings,
    Shapes,
    default_head,
)


class VibedSettings(SequenceSettings):
    # These two keep a vector per input variable: on 1280 variables the head alone would take
    # 168 million (PatchTST) or 2.5 billion (ModernTCN) parameters.
    temporal_sizes: ClassVar = {
        "patchtst": {"projection": 32},
        "modern_tcn": {"projection": 32, "width": 8},
    }
    temporal: AnyHead = default_head("lstm")
    head_hidden: PositiveInt = 512
    head_dropout: Probability = 0.3


@NETWORKS.register("vibed", VibedSettings)
class VibedNetwork(Network):
    """A temporal network for each stream, concatenated into a two-layer head."""

    def __init__(self, settings: VibedSettings, shapes: Shapes, classes: int) -> None:
        super().__init__()
        temporal = [build_head(settings.temporal, frames, width) for frames, width in shapes]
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
