"""Attention modules. Each reweights maps (n, channels, height, width) and keeps their shape."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

Attention = Literal["none", "lka", "van", "se", "shuffle"]


class LargeKernelAttention(nn.Module):
    """LKA: a wide kernel decomposed into local, dilated and pointwise convolutions."""

    def __init__(self, channels: int, dilated_kernel: int) -> None:
        super().__init__()
        self.weights = nn.Sequential(
            nn.Conv2d(channels, channels, 5, padding=2, groups=channels),
            DilatedDepthwise(channels, dilated_kernel, dilation=3),
            nn.Conv2d(channels, channels, 1),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.weights(maps)


class DilatedDepthwise(nn.Conv2d):
    """A dilated kernel is a plain one on each of the interleaved grids that it reads.

    On a CPU, the plain one trains three times as fast.
    """

    def __init__(self, channels: int, kernel: int, dilation: int) -> None:
        padding = dilation * (kernel // 2)
        super().__init__(channels, channels, kernel, 1, padding, dilation, groups=channels)

    def forward(self, maps: Tensor) -> Tensor:
        count, channels, height, width = maps.shape
        step = self.dilation[0]
        margins = 0, 0, 0, -width % step, 0, -height % step
        padded = functional.pad(maps.permute(0, 2, 3, 1), margins)
        # (count, grid's row, grid's column, row, column, channels)
        grids = padded.unflatten(2, (-1, step)).unflatten(1, (-1, step)).permute(0, 2, 4, 1, 3, 5)
        mapped = functional.conv2d(
            grids.flatten(0, 2).permute(0, 3, 1, 2),
            self.weight,
            self.bias,
            padding="same",
            groups=channels,
        )
        woven = mapped.permute(0, 2, 3, 1).unflatten(0, (count, step, step))
        woven = woven.permute(0, 3, 1, 4, 2, 5).reshape(padded.shape)
        return woven[:, :height, :width].permute(0, 3, 1, 2)


class SqueezeExcitation(nn.Module):
    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        hidden = channels // reduction
        self.gate = nn.Sequential(
            nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels), nn.Sigmoid()
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.gate(maps.mean((2, 3)))[:, :, None, None]


class ShuffleAttention(nn.Module):
    """Gates half of each group of channels by channel and half by position, then shuffles."""

    def __init__(self, channels: int, groups: int = 64) -> None:
        super().__init__()
        self.half_group = channels // groups // 2
        self.norm = nn.GroupNorm(self.half_group, self.half_group)
        self.scale = nn.Parameter(torch.zeros(2, self.half_group, 1, 1))
        self.shift = nn.Parameter(torch.ones(2, self.half_group, 1, 1))

    def forward(self, maps: Tensor) -> Tensor:
        halves = maps.reshape(-1, 2, self.half_group, *maps.shape[2:])
        first, second = halves.unbind(1)
        cues = torch.stack(
            [first.mean((2, 3), keepdim=True).expand_as(first), self.norm(second)], 1
        )
        gated = (halves * torch.sigmoid(self.scale * cues + self.shift)).reshape(maps.shape)
        return gated.unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2)


ATTENTIONS: dict[Attention, Callable[[int], nn.Module]] = {
    "none": nn.Identity,
    "lka": partial(LargeKernelAttention, dilated_kernel=5),
    "van": partial(LargeKernelAttention, dilated_kernel=7),
    "se": SqueezeExcitation,
    "shuffle": ShuffleAttention,
}
