"""Attention modules. Each reweights maps (n, channels, height, width) and keeps their shape."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from engagement.models.settings import Attention


class LargeKernelAttention(nn.Module):
    """LKA: a wide kernel decomposed into local, dilated and pointwise convolutions."""

    def __init__(self, channels: int, dilated_kernel: int) -> None:
        super().__init__()
        depthwise = partial(nn.Conv2d, channels, channels, groups=channels)
        self.weights = nn.Sequential(
            depthwise(5, padding=2),
            depthwise(dilated_kernel, padding=3 * (dilated_kernel // 2), dilation=3),
            nn.Conv2d(channels, channels, 1),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.weights(maps)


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
