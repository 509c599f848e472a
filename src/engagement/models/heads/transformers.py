"""Self-attention over frames (ViBED-Net's Transformer) or over patches of them (PatchTST)."""

from collections.abc import Callable
from typing import ClassVar, Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from engagement.models.head import HEADS, Head, HeadSettings, Probability
from engagement.runtime.devices import has_avx512, is_amd


class AttentionSettings(HeadSettings):
    """The sizes of a stack of self-attention layers."""

    # At its full rate from the first step, AdamW drives post-norm layers to one answer.
    adamw_defaults: ClassVar = {"warmup_steps": 100, "max_gradient_norm": 1.0}
    width: PositiveInt = 1024
    layers: PositiveInt = 2
    heads: PositiveInt = 8
    feed_forward: PositiveInt = 2048
    dropout: Probability = 0.1

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class TransformerSettings(AttentionSettings):
    class_token: bool = False


@HEADS.register("transformer", TransformerSettings)
class Transformer(Head):
    """Sinusoidal positions and post-norm layers, read by the mean over time or a class token."""

    positions: Tensor

    def __init__(self, settings: TransformerSettings, frames: int, inputs: int) -> None:
        super().__init__(settings.width)
        self.embedding = TokenLinear(inputs, settings.width)
        self.register_buffer("positions", _sinusoids(frames, settings.width), persistent=False)
        self.class_token = _learned(1, settings.width) if settings.class_token else None
        self.layers = nn.Sequential(
            *(EncoderLayer(settings, nn.LayerNorm, nn.ReLU) for _ in range(settings.layers))
        )

    def forward(self, sequence: Tensor) -> Tensor:
        tokens = self.embedding(sequence) + self.positions
        if self.class_token is None:
            return self.layers(tokens).mean(1)
        tokens = torch.cat([self.class_token.expand(len(tokens), 1, -1), tokens], 1)
        return self.layers(tokens)[:, 0]


class PatchTstSettings(AttentionSettings):
    width: PositiveInt = 128
    layers: PositiveInt = 3
    heads: PositiveInt = 16
    feed_forward: PositiveInt = 256
    patch_frames: PositiveInt = 4
    patch_stride: PositiveInt = 2

    @property
    def fewest_frames(self) -> int:
        """Two patches: attention has nothing to do with one."""
        return self.patch_frames + self.patch_stride


@HEADS.register("patchtst", PatchTstSettings)
class PatchTst(Head):
    """Encodes each variable apart, with shared weights, and keeps each one's last token."""

    def __init__(self, settings: PatchTstSettings, frames: int, inputs: int) -> None:
        super().__init__(inputs * settings.width)
        self.length, self.stride = settings.patch_frames, settings.patch_stride
        # Frames left over are skipped at the start, so that the last patch ends the clip.
        steps, self.skipped = divmod(frames - self.length, self.stride)
        self.embedding = nn.Linear(self.length, settings.width)
        self.positions = _learned(steps + 1, settings.width)
        self.dropout = nn.Dropout(settings.dropout)
        self.layers = nn.Sequential(
            *(EncoderLayer(settings, TokenBatchNorm, nn.GELU) for _ in range(settings.layers))
        )

    def forward(self, sequence: Tensor) -> Tensor:
        series = sequence[:, self.skipped :].transpose(1, 2).flatten(0, 1)
        tokens = self.embedding(series.unfold(1, self.length, self.stride)) + self.positions
        return self.layers(self.dropout(tokens))[:, -1].reshape(len(sequence), -1)


class EncoderLayer(nn.Module):
    """A post-norm layer on (batch, tokens, width).

    nn.TransformerEncoderLayer cannot serve PatchTST: in evaluation its fused path applies
    LayerNorm whichever modules it holds.
    """

    def __init__(
        self,
        settings: AttentionSettings,
        norm: Callable[[int], nn.Module],
        activation: Callable[[], nn.Module],
    ) -> None:
        super().__init__()
        width = settings.width
        self.attention = SelfAttention(settings)
        self.attention_norm = norm(width)
        self.feed_forward = nn.Sequential(
            TokenLinear(width, settings.feed_forward),
            activation(),
            nn.Dropout(settings.dropout),
            TokenLinear(settings.feed_forward, width),
        )
        self.feed_forward_norm = norm(width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.attention_norm(tokens + self.dropout(self.attention(tokens)))
        return self.feed_forward_norm(tokens + self.dropout(self.feed_forward(tokens)))


class SelfAttention(nn.Module):
    """nn.MultiheadAttention's maths and initialisation, on TokenLinear."""

    def __init__(self, settings: AttentionSettings) -> None:
        super().__init__()
        self.heads, self.dropout = settings.heads, settings.dropout
        self.query_key_value = TokenLinear(settings.width, 3 * settings.width)
        self.output = TokenLinear(settings.width, settings.width)
        nn.init.xavier_uniform_(self.query_key_value.weight)
        nn.init.zeros_(self.query_key_value.bias)
        nn.init.zeros_(self.output.bias)

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.query_key_value(tokens).unflatten(2, (3, self.heads, -1))
        query, key, value = (part.transpose(1, 2) for part in projected.unbind(2))
        attended = functional.scaled_dot_product_attention(
            query, key, value, dropout_p=self.dropout if self.training else 0
        )
        return self.output(attended.transpose(1, 2).flatten(2))


class TokenLinear(nn.Linear):
    """nn.Linear on (batch, tokens, width), as a 1×1 convolution on AMD's CPUs with AVX-512.

    Torch sends convolutions to oneDNN and matrix products to MKL, which runs at half the speed on
    those. On Intel's, and with AVX2 alone, MKL is the faster one.
    """

    def forward(self, tokens: Tensor) -> Tensor:
        if not (tokens.is_cpu and is_amd() and has_avx512()):
            return super().forward(tokens)
        maps = tokens[:, :, None].permute(0, 3, 1, 2)
        mapped = functional.conv2d(maps, self.weight[:, :, None, None], self.bias)
        return mapped.permute(0, 2, 3, 1)[:, :, 0]


class TokenBatchNorm(nn.BatchNorm1d):
    """BatchNorm over the last axis of (batch, tokens, width)."""

    def forward(self, tokens: Tensor) -> Tensor:
        return super().forward(tokens.flatten(0, 1)).view_as(tokens)


def _learned(count: int, width: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(count, width).uniform_(-0.02, 0.02))


def _sinusoids(frames: int, width: int) -> Tensor:
    """Position codes (frames, width), sines in the even columns and cosines in the odd."""
    angles = torch.arange(frames)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)[:, :width]
