"""Settings of the temporal networks. Free of torch, so that validating params is instant."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from engagement.runtime.settings import Settings

Probability = Annotated[float, Field(ge=0, lt=1)]


class BaseTemporalSettings(Settings):
    """`projection`, when set, is the width of a linear layer that each frame passes first."""

    projection: PositiveInt | None = None

    @property
    def fewest_frames(self) -> int:
        return 1


class MeanSettings(BaseTemporalSettings):
    name: Literal["mean"] = "mean"


class LstmSettings(BaseTemporalSettings):
    name: Literal["lstm"] = "lstm"
    hidden: PositiveInt = 1024
    layers: PositiveInt = 1
    dropout: Probability = 0.1
    global_attention: bool = False


class EncoderSettings(BaseTemporalSettings):
    """The sizes of a stack of self-attention layers."""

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


class TransformerSettings(EncoderSettings):
    name: Literal["transformer"] = "transformer"
    class_token: bool = False


class PatchTstSettings(EncoderSettings):
    name: Literal["patchtst"] = "patchtst"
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


class TcnSettings(BaseTemporalSettings):
    name: Literal["tcn"] = "tcn"
    width: PositiveInt = 128
    blocks: PositiveInt = 8
    kernel: PositiveInt = 7
    dropout: Probability = 0.1


class CkcnnSettings(BaseTemporalSettings):
    name: Literal["ckcnn"] = "ckcnn"
    width: PositiveInt = 30
    blocks: PositiveInt = 2
    kernel_hidden: PositiveInt = 32
    frequency: PositiveFloat = 21.45
    dropout: Probability = 0.1


class ModernTcnSettings(BaseTemporalSettings):
    name: Literal["modern_tcn"] = "modern_tcn"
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


TemporalSettings = Annotated[
    MeanSettings
    | LstmSettings
    | TransformerSettings
    | TcnSettings
    | CkcnnSettings
    | PatchTstSettings
    | ModernTcnSettings,
    Field(discriminator="name"),
]
