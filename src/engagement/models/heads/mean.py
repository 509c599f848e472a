"""The mean over time."""

from torch import Tensor

from engagement.models.head import HEADS, Head, HeadSettings


@HEADS.register("mean")
class MeanOverTime(Head):
    def __init__(self, settings: HeadSettings, frames: int, inputs: int) -> None:
        super().__init__(outputs=inputs)

    def forward(self, sequence: Tensor) -> Tensor:
        return sequence.mean(1)
