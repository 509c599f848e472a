"""RefEIP (doi:10.32604/cmc.2024.054982), and the baselines that share its outline."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from engagement.models.head import HEADS, AnyHead, HeadSettings, build_head
from engagement.models.layers.attention import Attention
from engagement.models.layers.frames import FacialAffinity, FrameEncoder
from engagement.models.layers.pooling import FOWD_SHUFFLE, AveragePooling, Fowd, KernelPooling
from engagement.models.network import (
    NETWORKS,
    Network,
    PretrainableSettings,
    SequenceSettings,
    Shapes,
    default_head,
    load_without,
    recompute_batch_norms,
)

_SMALL_TEMPORAL_SIZES: dict[str, dict[str, Any]] = {
    "lstm": {"hidden": 128, "dropout": 0.0},
    "transformer": {"width": 128, "feed_forward": 256},
}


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


class ResNetSequenceNetwork(Network):
    """A vector for each frame, optionally FAE, a temporal network and a linear classifier."""

    def __init__(
        self,
        encoder: FrameEncoder,
        temporal: HeadSettings,
        frames: int,
        classes: int,
        affinity: FacialAffinity | None = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.affinity = affinity
        self.temporal = build_head(temporal, frames, encoder.pooling.outputs)
        self.classifier = nn.Linear(self.temporal.outputs, classes)

    def forward(self, *streams: Tensor) -> Tensor:
        vectors = self.encoder(*streams)
        if self.affinity is not None:
            vectors = self.affinity(vectors)
        return self.classifier(self.temporal(vectors))

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        load_without(self.encoder.resnet, state, "fc")

    def undecayed_parameters(self) -> list[nn.Parameter]:
        return [] if self.affinity is None else [self.affinity.rate_logit]

    def gradcam_layer(self) -> nn.Module:
        return self.encoder.attention

    def recompute_statistics(self, batches: Iterable[Sequence[Tensor]]) -> None:
        # The temporal network's statistics depend on FAE's mean, known only after the last
        # batch. Keeping the vectors, which are small, saves a second pass through ResNet.
        encoded = recompute_batch_norms(self.encoder, batches)
        if self.affinity is not None and encoded:
            self.affinity.store(torch.cat(encoded).mean((0, 1)))
            encoded = [vectors + self.affinity.mean for vectors in encoded]
        recompute_batch_norms(self.temporal, zip(encoded))


class RefeipSettings(ResNetSettings, SequenceSettings):
    temporal_sizes: ClassVar = _SMALL_TEMPORAL_SIZES
    attention: Attention = "lka"
    fowd: bool = True
    fowd_kernel: PositiveInt = 32
    fowd_stride: PositiveInt = 8
    fowd_batch_norm: bool = True
    fae: bool = True
    fae_rate: float = Field(default=0.2, gt=0, lt=1)
    temporal: AnyHead = default_head("modern_tcn")

    @property
    def pooling_side(self) -> int:
        """Room for two positions of FOWD's kernel, for the sake of its BatchNorm."""
        return math.ceil((self.fowd_kernel + self.fowd_stride) / FOWD_SHUFFLE) if self.fowd else 1


@NETWORKS.register("refeip", RefeipSettings)
def build_refeip(settings: RefeipSettings, shapes: Shapes, classes: int) -> Network:
    frames, size = shapes[0][:2]
    fowd = settings.fowd_kernel, settings.fowd_stride, settings.fowd_batch_norm
    pooling = Fowd(*fowd, settings.map_side(size)) if settings.fowd else AveragePooling()
    encoder = FrameEncoder(settings.output_stride, pooling, settings.attention)
    affinity = FacialAffinity(pooling.outputs, settings.fae_rate) if settings.fae else None
    return ResNetSequenceNetwork(encoder, settings.temporal, frames, classes, affinity)


class KernelSweepSettings(ResNetSettings):
    kernel: PositiveInt = 3

    @property
    def pooling_side(self) -> int:
        return self.kernel


@NETWORKS.register("kernel_sweep", KernelSweepSettings)
def build_kernel_sweep(settings: KernelSweepSettings, shapes: Shapes, classes: int) -> Network:
    frames, size = shapes[0][:2]
    encoder = FrameEncoder(
        settings.output_stride, KernelPooling(settings.kernel, settings.map_side(size))
    )
    # The classifier is linear, so averaging its inputs over frames averages the logits.
    return ResNetSequenceNetwork(encoder, HEADS.parse("mean"), frames, classes)


class ResNetTemporalSettings(ResNetSettings, SequenceSettings):
    temporal_sizes: ClassVar = _SMALL_TEMPORAL_SIZES | {"*": {"projection": 32}}
    dilated: bool = False
    temporal: AnyHead = default_head("lstm")


@NETWORKS.register("resnet_temporal", ResNetTemporalSettings)
def build_resnet_temporal(
    settings: ResNetTemporalSettings, shapes: Shapes, classes: int
) -> Network:
    encoder = FrameEncoder(settings.output_stride, AveragePooling())
    return ResNetSequenceNetwork(encoder, settings.temporal, shapes[0][0], classes)
