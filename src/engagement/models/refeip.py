"""RefEIP (doi:10.32604/cmc.2024.054982), and the baselines that share its outline."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from engagement.models.batch_norm import recompute_batch_norms
from engagement.models.network import Network, load_without
from engagement.models.settings import KernelSweepSettings, RefeipSettings, ResNetTemporalSettings
from engagement.models.spatial.affinity import FacialAffinity
from engagement.models.spatial.encoder import FrameEncoder
from engagement.models.spatial.pooling import AveragePooling, Fowd, KernelPooling
from engagement.models.temporal.registry import build_temporal
from engagement.models.temporal.settings import MeanSettings, TemporalSettings


class ResNetSequenceNetwork(Network):
    """A vector for each frame, optionally FAE, a temporal network and a linear classifier."""

    def __init__(
        self,
        encoder: FrameEncoder,
        temporal: TemporalSettings,
        frames: int,
        classes: int,
        affinity: FacialAffinity | None = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.affinity = affinity
        self.temporal = build_temporal(temporal, frames, encoder.pooling.outputs)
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


def build_refeip(
    settings: RefeipSettings, shapes: Sequence[tuple[int, ...]], classes: int
) -> Network:
    frames, size = shapes[0][:2]
    pooling = Fowd(settings, settings.map_side(size)) if settings.fowd else AveragePooling()
    encoder = FrameEncoder(settings, pooling, settings.attention)
    affinity = FacialAffinity(pooling.outputs, settings.fae_rate) if settings.fae else None
    return ResNetSequenceNetwork(encoder, settings.temporal, frames, classes, affinity)


def build_kernel_sweep(
    settings: KernelSweepSettings, shapes: Sequence[tuple[int, ...]], classes: int
) -> Network:
    frames, size = shapes[0][:2]
    encoder = FrameEncoder(settings, KernelPooling(settings.kernel, settings.map_side(size)))
    # The classifier is linear, so averaging its inputs over frames averages the logits.
    return ResNetSequenceNetwork(encoder, MeanSettings(), frames, classes)


def build_resnet_temporal(
    settings: ResNetTemporalSettings, shapes: Sequence[tuple[int, ...]], classes: int
) -> Network:
    encoder = FrameEncoder(settings, AveragePooling())
    return ResNetSequenceNetwork(encoder, settings.temporal, shapes[0][0], classes)
