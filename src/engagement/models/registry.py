"""Turns the settings of a network into the network."""

from collections.abc import Callable, Sequence
from typing import Any

from engagement.models.network import Network
from engagement.models.pooled import PooledNetwork
from engagement.models.refeip import build_kernel_sweep, build_refeip, build_resnet_temporal
from engagement.models.settings import NetworkSettings
from engagement.models.vibed import VibedNetwork
from engagement.models.video_baselines import C3d, I3d, S3d, SwinB

NETWORKS: dict[str, Callable[[Any, Sequence[tuple[int, ...]], int], Network]] = {
    "vibed": VibedNetwork,
    "pooled": PooledNetwork,
    "refeip": build_refeip,
    "kernel_sweep": build_kernel_sweep,
    "resnet_temporal": build_resnet_temporal,
    "c3d": C3d,
    "i3d": I3d,
    "s3d": S3d,
    "swin_b": SwinB,
}


def build_network(
    settings: NetworkSettings, shapes: Sequence[tuple[int, ...]], classes: int
) -> Network:
    """A network initialised from torch's global seed; `load_pretrained` is a separate step.

    `shapes` has one clip's shape for each stream: (frames, width) for features, and
    (frames, size, size, 3) for pixels.
    """
    for shape in shapes:
        are_pixels = len(shape) == 4 and tuple(shape[2:]) == (shape[1], 3)
        if not (are_pixels if settings.reads == "pixels" else len(shape) == 2):
            raise ValueError(f"{settings.name} reads {settings.reads}, not clips of shape {shape}")
    settings.check_inputs([shape[0] for shape in shapes], shapes[0][1] if shapes else 0)
    return NETWORKS[settings.name](settings, shapes, classes)
