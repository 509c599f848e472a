"""The interface of the temporal networks."""

from torch import Tensor, nn


class TemporalNetwork(nn.Module):
    """Maps (batch, frames, inputs) to (batch, outputs). Built from (settings, frames, inputs)."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs

    def merge_kernels(self) -> None:
        """Take the cheaper form that is meant for export, if there is one."""


class MeanOverTime(TemporalNetwork):
    def forward(self, sequence: Tensor) -> Tensor:
        return sequence.mean(1)


class Projected(TemporalNetwork):
    """A temporal network behind a linear layer that narrows each frame."""

    def __init__(self, projection: nn.Linear, network: TemporalNetwork) -> None:
        super().__init__(network.outputs)
        self.projection = projection
        self.network = network

    def forward(self, sequence: Tensor) -> Tensor:
        return self.network(self.projection(sequence))
