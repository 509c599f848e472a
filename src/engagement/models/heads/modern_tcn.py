"""ModernTCN: large depthwise kernels over time, then mixing within and across variables."""

import math
from typing import Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from engagement.models.head import HEADS, Head, HeadSettings, Probability


class ModernTcnSettings(HeadSettings):
    width: PositiveInt = 32
    blocks: PositiveInt = 2
    feed_forward_ratio: PositiveInt = 1
    large_kernel: PositiveInt = 13
    small_kernel: PositiveInt = 5
    dropout: Probability = 0.1

    @model_validator(mode="after")
    def _kernels_share_a_centre(self) -> Self:
        large, small = self.large_kernel, self.small_kernel
        if large % 2 == 0 or small % 2 == 0 or small > large:
            raise ValueError(
                f"large_kernel {large} and small_kernel {small} must be odd, and in that order"
            )
        return self

    @property
    def fewest_frames(self) -> int:
        """BatchNorm needs two values per channel, even from a batch of one clip."""
        return 2


@HEADS.register("modern_tcn", ModernTcnSettings)
class ModernTcn(Head):
    """Embeds every variable at every frame in `width` features, and outputs them all."""

    def __init__(self, settings: ModernTcnSettings, frames: int, inputs: int) -> None:
        super().__init__(inputs * settings.width * frames)
        self.embedding = nn.Sequential(
            nn.Conv1d(1, settings.width, 1), nn.BatchNorm1d(settings.width)
        )
        self.blocks = nn.Sequential(*(Block(settings, inputs) for _ in range(settings.blocks)))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, sequence: Tensor) -> Tensor:
        batch, frames, variables = sequence.shape
        embedded = self.embedding(sequence.transpose(1, 2).reshape(-1, 1, frames))
        encoded = self.blocks(embedded.view(batch, variables, -1, frames))
        return self.dropout(functional.gelu(encoded)).flatten(1)

    def merge_kernels(self) -> None:
        for block in self.blocks:
            if isinstance(block.depthwise, ParallelKernels):
                block.depthwise = block.depthwise.merged()


class Block(nn.Module):
    """Keeps the shape (batch, variables, width, frames)."""

    def __init__(self, settings: ModernTcnSettings, variables: int) -> None:
        super().__init__()
        width = settings.width
        self.depthwise: nn.Module = ParallelKernels(settings, variables * width)
        self.norm = nn.BatchNorm1d(width)
        self.within_variables = _feed_forward(settings, groups=variables, channels=width)
        self.across_variables = _feed_forward(settings, groups=width, channels=variables)

    def forward(self, embedded: Tensor) -> Tensor:
        batch, variables, width, frames = embedded.shape
        mixed = self.depthwise(embedded.flatten(1, 2))
        mixed = self.norm(mixed.reshape(-1, width, frames)).view_as(embedded)
        mixed = self.within_variables(mixed.permute(1, 2, 0, 3).flatten(2))
        mixed = self.across_variables(mixed.transpose(0, 1))
        return embedded + mixed.view(width, variables, batch, frames).permute(2, 1, 0, 3)


class ParallelKernels(nn.Module):
    """The sum of a large and a small depthwise convolution, each with its own BatchNorm."""

    def __init__(self, settings: ModernTcnSettings, channels: int) -> None:
        super().__init__()
        self.large, self.small = (
            nn.Conv1d(channels, channels, kernel, padding=kernel // 2, groups=channels, bias=False)
            for kernel in (settings.large_kernel, settings.small_kernel)
        )
        self.large_norm, self.small_norm = nn.BatchNorm1d(channels), nn.BatchNorm1d(channels)

    def forward(self, series: Tensor) -> Tensor:
        return self.large_norm(self.large(series)) + self.small_norm(self.small(series))

    @torch.no_grad()
    def merged(self) -> nn.Conv1d:
        """The one convolution that equals this module in evaluation mode."""
        self.eval()
        large = fuse_conv_bn_eval(self.large, self.large_norm)
        small = fuse_conv_bn_eval(self.small, self.small_norm)
        margin = (large.kernel_size[0] - small.kernel_size[0]) // 2
        large.weight = nn.Parameter(large.weight + functional.pad(small.weight, (margin, margin)))
        large.get_parameter("bias").add_(small.get_parameter("bias"))
        return large


class GroupedPointwise(nn.Module):
    """A grouped convolution of kernel 1 as one batched product, which is faster on a CPU.

    Maps (groups, inputs, positions) to (groups, outputs, positions). Initialised as nn.Conv1d.
    """

    def __init__(self, groups: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(torch.empty(groups, outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(groups, outputs, 1).uniform_(-bound, bound))

    def forward(self, grouped: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, self.weight, grouped)


def _feed_forward(settings: ModernTcnSettings, groups: int, channels: int) -> nn.Sequential:
    hidden = channels * settings.feed_forward_ratio
    return nn.Sequential(
        GroupedPointwise(groups, channels, hidden),
        nn.Dropout(settings.dropout),
        nn.GELU(),
        GroupedPointwise(groups, hidden, channels),
        nn.Dropout(settings.dropout),
    )
