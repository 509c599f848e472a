"""Residual stacks of causal convolutions: TCN (dilated kernels) and CKCNN (continuous ones)."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from engagement.models.head import HEADS, Head, HeadSettings, Probability


class TcnSettings(HeadSettings):
    width: PositiveInt = 128
    blocks: PositiveInt = 8
    kernel: PositiveInt = 7
    dropout: Probability = 0.1


@HEADS.register("tcn", TcnSettings)
class Tcn(Head):
    """Dilation doubles with each block; the output is summed over time."""

    def __init__(self, settings: TcnSettings, frames: int, inputs: int) -> None:
        super().__init__(settings.width)

        def convolution(inputs: int, outputs: int, dilation: int) -> nn.Module:
            return nn.Sequential(
                nn.ZeroPad1d(((settings.kernel - 1) * dilation, 0)),
                weight_norm(nn.Conv1d(inputs, outputs, settings.kernel, dilation=dilation)),
            )

        widths = pairwise([inputs] + [settings.width] * settings.blocks)
        self.blocks = nn.Sequential(
            *(
                ResidualBlock(partial(convolution, dilation=2**depth), *pair, settings.dropout)
                for depth, pair in enumerate(widths)
            )
        )

    def forward(self, sequence: Tensor) -> Tensor:
        return self.blocks(sequence.transpose(1, 2)).sum(2)


class CkcnnSettings(HeadSettings):
    width: PositiveInt = 30
    blocks: PositiveInt = 2
    kernel_hidden: PositiveInt = 32
    frequency: PositiveFloat = 21.45
    dropout: Probability = 0.1


@HEADS.register("ckcnn", CkcnnSettings)
class Ckcnn(Head):
    """Every kernel spans the whole clip; the output is the last step."""

    def __init__(self, settings: CkcnnSettings, frames: int, inputs: int) -> None:
        super().__init__(settings.width)

        def convolution(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(
                ContinuousConvolution(settings, inputs, outputs), nn.GroupNorm(1, outputs)
            )

        widths = pairwise([inputs] + [settings.width] * settings.blocks)
        self.blocks = nn.Sequential(
            *(ResidualBlock(convolution, *pair, settings.dropout) for pair in widths)
        )

    def forward(self, sequence: Tensor) -> Tensor:
        return self.blocks(sequence.transpose(1, 2))[:, :, -1]


class ResidualBlock(nn.Module):
    """Maps (batch, inputs, frames) to (batch, outputs, frames) through two convolutions."""

    def __init__(
        self,
        convolution: Callable[[int, int], nn.Module],
        inputs: int,
        outputs: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for width in (inputs, outputs):
            self.body.extend([convolution(width, outputs), nn.ReLU(), nn.Dropout(dropout)])
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv1d(inputs, outputs, 1)

    def forward(self, series: Tensor) -> Tensor:
        return (self.body(series) + self.shortcut(series)).relu()


class ContinuousConvolution(nn.Module):
    """A causal convolution whose taps are a sine network's values at positions from -1 to 1."""

    def __init__(self, settings: CkcnnSettings, inputs: int, outputs: int) -> None:
        super().__init__()
        hidden, self.frequency = settings.kernel_hidden, settings.frequency
        # SIREN's bounds keep the spread of the activations the same from layer to layer.
        bound = math.sqrt(6 / hidden) / self.frequency
        self.hidden = nn.ModuleList([_linear(1, hidden, 1), _linear(hidden, hidden, bound)])
        self.taps = _linear(hidden, outputs * inputs, bound)
        nn.init.zeros_(self.taps.bias)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, series: Tensor) -> Tensor:
        _, inputs, frames = series.shape
        code = torch.linspace(-1, 1, frames, device=series.device, dtype=self.bias.dtype)[:, None]
        for layer in self.hidden:
            code = torch.sin(self.frequency * layer(code))
        kernel = self.taps(code).T.reshape(-1, inputs, frames)
        return functional.conv1d(functional.pad(series, (frames - 1, 0)), kernel, self.bias)


def _linear(inputs: int, outputs: int, bound: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.uniform_(layer.weight, -bound, bound)
    return weight_norm(layer)
