"""Turns the settings of a temporal network into the network."""

from collections.abc import Callable
from typing import Any

from torch import nn

from engagement.models.temporal.base import MeanOverTime, Projected, TemporalNetwork
from engagement.models.temporal.causal import Ckcnn, Tcn
from engagement.models.temporal.lstm import Lstm
from engagement.models.temporal.modern_tcn import ModernTcn
from engagement.models.temporal.settings import TemporalSettings
from engagement.models.temporal.transformers import PatchTst, Transformer

TEMPORAL_NETWORKS: dict[str, Callable[[Any, int, int], TemporalNetwork]] = {
    "mean": lambda settings, frames, inputs: MeanOverTime(inputs),
    "lstm": Lstm,
    "transformer": Transformer,
    "tcn": Tcn,
    "ckcnn": Ckcnn,
    "patchtst": PatchTst,
    "modern_tcn": ModernTcn,
}


def build_temporal(settings: TemporalSettings, frames: int, inputs: int) -> TemporalNetwork:
    """A randomly initialised network for sequences of shape (batch, frames, inputs)."""
    network = TEMPORAL_NETWORKS[settings.name](settings, frames, settings.projection or inputs)
    if settings.projection is None:
        return network
    return Projected(nn.Linear(inputs, settings.projection), network)
