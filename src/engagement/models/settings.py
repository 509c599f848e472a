"""Settings of the networks. Free of torch, so that validating params is instant."""

import math
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt, field_validator

from engagement.models.temporal.settings import Probability, TemporalSettings
from engagement.runtime.settings import Settings

Statistic = Literal["mean", "std", "max", "min", "delta"]
Attention = Literal["none", "lka", "van", "se", "shuffle"]

RESNET_CHANNELS = 512
FOWD_SHUFFLE = 16

_SMALL_TEMPORAL_SIZES: dict[str, dict[str, Any]] = {
    "lstm": {"hidden": 128, "dropout": 0.0},
    "transformer": {"width": 128, "feed_forward": 256},
}


class BaseNetworkSettings(Settings):
    """What the pipeline may ask about a network without building it."""

    reads: ClassVar[Literal["features", "pixels"]] = "features"
    name: str

    @property
    def pretrained_weights(self) -> str | None:
        """The name of the published weights that training starts from."""
        return None

    def check_inputs(self, frames: list[int], size: int) -> None:
        """Raise ValueError unless streams of these lengths, `size` pixels square, can be read."""
        if not frames:
            raise ValueError(f"{self.name} needs at least one stream")
        if self.reads == "pixels" and len(frames) > 1:
            raise ValueError(f"{self.name} reads exactly one stream, not {len(frames)}")
        if min(frames) < self.fewest_frames:
            raise ValueError(
                f"{self.name} needs at least {self.fewest_frames} frames with these settings, "
                f"not {min(frames)}"
            )
        if self.reads == "pixels" and size < self.smallest_size:
            raise ValueError(
                f"{self.name} needs a size of at least {self.smallest_size} pixels with these "
                f"settings, not {size}"
            )

    @property
    def fewest_frames(self) -> int:
        return 1

    @property
    def smallest_size(self) -> int:
        return 1


class SequenceSettings(BaseNetworkSettings):
    """A network around a temporal network, whose default sizes depend on what it is fed."""

    temporal_sizes: ClassVar[dict[str, dict[str, Any]]]
    temporal: TemporalSettings

    @field_validator("temporal", mode="before")
    @classmethod
    def _fill_in_sizes(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        sizes = cls.temporal_sizes
        return sizes.get("*", {}) | sizes.get(str(given.get("name")), {}) | given

    @property
    def fewest_frames(self) -> int:
        return self.temporal.fewest_frames


def _default_temporal(name: str) -> Any:
    return Field(default={"name": name}, validate_default=True)


class VibedSettings(SequenceSettings):
    # These two keep a vector per input variable: on 1280 variables the head alone would take
    # 168 million (PatchTST) or 2.5 billion (ModernTCN) parameters.
    temporal_sizes: ClassVar = {
        "patchtst": {"projection": 32},
        "modern_tcn": {"projection": 32, "width": 8},
    }
    name: Literal["vibed"] = "vibed"
    temporal: TemporalSettings = _default_temporal("lstm")
    head_hidden: PositiveInt = 512
    head_dropout: Probability = 0.3


class PooledSettings(BaseNetworkSettings):
    name: Literal["pooled"] = "pooled"
    statistics: tuple[Statistic, ...] = ("mean", "std")

    @field_validator("statistics")
    @classmethod
    def _each_once(cls, statistics: tuple[Statistic, ...]) -> tuple[Statistic, ...]:
        if not statistics or len(set(statistics)) < len(statistics):
            raise ValueError(f"name at least one statistic, and each once: got {list(statistics)}")
        return statistics


class PretrainableSettings(BaseNetworkSettings):
    """A pixel network for which published weights exist."""

    reads: ClassVar = "pixels"
    published_weights: ClassVar[str]
    pretrained: bool = False

    @property
    def pretrained_weights(self) -> str | None:
        return self.published_weights if self.pretrained else None


class ResNetSettings(PretrainableSettings):
    """A network that runs ResNet-18 on each frame. `dilated` halves its output stride."""

    published_weights: ClassVar = "resnet18.tv_in1k"
    pretrained: bool = True
    dilated: bool = True

    @property
    def output_stride(self) -> int:
        return 16 if self.dilated else 32

    def map_side(self, size: int) -> int:
        """The side of the last map, for frames `size` pixels square."""
        return math.ceil(size / self.output_stride)

    @property
    def pooling_side(self) -> int:
        """The smallest map that the pooling accepts."""
        return 1

    @property
    def smallest_size(self) -> int:
        # BatchNorm needs more than one value per channel, even from a single frame.
        return (max(self.pooling_side, 2) - 1) * self.output_stride + 1


class RefeipSettings(ResNetSettings, SequenceSettings):
    temporal_sizes: ClassVar = _SMALL_TEMPORAL_SIZES
    name: Literal["refeip"] = "refeip"
    attention: Attention = "lka"
    fowd: bool = True
    fowd_kernel: PositiveInt = 32
    fowd_stride: PositiveInt = 8
    fowd_batch_norm: bool = True
    fae: bool = True
    fae_rate: float = Field(default=0.2, gt=0, lt=1)
    temporal: TemporalSettings = _default_temporal("modern_tcn")

    @property
    def pooling_side(self) -> int:
        """Room for two positions of FOWD's kernel, for the sake of its BatchNorm."""
        return math.ceil((self.fowd_kernel + self.fowd_stride) / FOWD_SHUFFLE) if self.fowd else 1


class KernelSweepSettings(ResNetSettings):
    name: Literal["kernel_sweep"] = "kernel_sweep"
    kernel: PositiveInt = 3

    @property
    def pooling_side(self) -> int:
        return self.kernel


class ResNetTemporalSettings(ResNetSettings, SequenceSettings):
    temporal_sizes: ClassVar = _SMALL_TEMPORAL_SIZES | {"*": {"projection": 32}}
    name: Literal["resnet_temporal"] = "resnet_temporal"
    dilated: bool = False
    temporal: TemporalSettings = _default_temporal("lstm")


class C3dSettings(BaseNetworkSettings):
    reads: ClassVar = "pixels"
    name: Literal["c3d"] = "c3d"
    hidden: PositiveInt = 4096
    dropout: Probability = 0.5

    @property
    def fewest_frames(self) -> int:
        return 16

    @property
    def smallest_size(self) -> int:
        return 16


class InceptionSettings(PretrainableSettings):
    """I3D and S3D shrink time 8 times and space 32 times; BatchNorm needs a 2×2 map left."""

    dropout: Probability = 0.2

    @property
    def fewest_frames(self) -> int:
        return 8

    @property
    def smallest_size(self) -> int:
        return 64


class I3dSettings(InceptionSettings):
    published_weights: ClassVar = "torchvision/GoogLeNet_Weights.IMAGENET1K_V1"
    name: Literal["i3d"] = "i3d"


class S3dSettings(InceptionSettings):
    published_weights: ClassVar = "torchvision/S3D_Weights.KINETICS400_V1"
    name: Literal["s3d"] = "s3d"


class SwinSettings(PretrainableSettings):
    published_weights: ClassVar = "torchvision/Swin3D_B_Weights.KINETICS400_V1"
    name: Literal["swin_b"] = "swin_b"
    dropout: Probability = 0.0

    @property
    def smallest_size(self) -> int:
        """Any smaller, and the last stage has a single position to attend to."""
        return 33


NetworkSettings = Annotated[
    VibedSettings
    | PooledSettings
    | RefeipSettings
    | KernelSweepSettings
    | ResNetTemporalSettings
    | C3dSettings
    | I3dSettings
    | S3dSettings
    | SwinSettings,
    Field(discriminator="name"),
]
