"""A head: a temporal network, which serves on cached features and inside RefEIP alike."""

from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field, PositiveInt, SerializeAsAny
from torch import Tensor, nn

from engagement.runtime.registry import PartSettings, Registry

Probability = Annotated[float, Field(ge=0, lt=1)]


class HeadSettings(PartSettings):
    """`projection`, when set, is the width of a linear layer that each frame passes first."""

    adamw_defaults: ClassVar[dict[str, float]] = {}
    """Training settings that the head needs under AdamW, unless params.yaml gives its own."""
    projection: PositiveInt | None = None

    @property
    def fewest_frames(self) -> int:
        return 1


class Head(nn.Module):
    """Maps (batch, frames, inputs) to (batch, outputs). Built from (settings, frames, inputs)."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs

    def merge_kernels(self) -> None:
        """Take the cheaper form that is meant for export, if there is one."""


HEADS = Registry[Head]("head", "engagement.models.heads", HeadSettings)
AnyHead = Annotated[SerializeAsAny[HeadSettings], BeforeValidator(HEADS.parse)]


class Projected(Head):
    """A temporal network behind a linear layer that narrows each frame."""

    def __init__(self, projection: nn.Linear, network: Head) -> None:
        super().__init__(network.outputs)
        self.projection = projection
        self.network = network

    def forward(self, sequence: Tensor) -> Tensor:
        return self.network(self.projection(sequence))


def build_head(settings: HeadSettings, frames: int, inputs: int) -> Head:
    """A randomly initialised head for sequences of shape (batch, frames, inputs)."""
    head = HEADS.build(settings, frames, settings.projection or inputs)
    return Projected(nn.Linear(inputs, settings.projection), head) if settings.projection else head
