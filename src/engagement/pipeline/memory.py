"""Refusing, before any work, a stream or a network that cannot fit in this machine's memory.

Each estimate is the least that the work needs, so nothing that would fit is refused.
"""

from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np
import psutil
import torch
from torch import Tensor

from engagement.models.network import NetworkSettings, Shape, Shapes, build_network
from engagement.pipeline.params import Params
from engagement.runtime.devices import devices
from engagement.runtime.environment import worker_count
from engagement.runtime.errors import UserError
from engagement.store.cache import Cache, content_key
from engagement.store.fingerprints import Code
from engagement.streams.encoders.timm import TimmSettings
from engagement.streams.stream import Stream
from engagement.training.settings import GradientTraining, ModelSettings

CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
# Generous guesses. What fits even so is not measured, because measuring takes seconds.
WIDEST_BACKBONE, MOST_BYTES_PER_PIXEL = 4096, 4000


def check_memory(params: Params) -> None:
    streams, memory = params.streams(), memory_bytes()

    def refuse_above(needed: int, key: str, remedy: str) -> None:
        if needed > memory:
            raise UserError(
                f"{params.path}: {key} needs at least {needed / 1e9:,.1f} GB of memory, and this "
                f"machine has {memory / 1e9:,.1f} GB. {remedy}"
            )

    # Other encoders take their pictures from a bounded queue.
    for name in (name for name in streams if streams[name].encoder.gives == "pixels"):
        # Each worker holds a clip's pictures, and then their stack.
        needed = 2 * prod(_shape(streams[name], exact=True)) * worker_count()
        refuse_above(needed, f"streams.{name}", "Lower its frames or size, or ENGAGEMENT_WORKERS.")
    for name in params.read("models", dict):
        model = params.model(name)
        read = [streams[stream] for stream in model.streams]
        if _training_bytes(model, read, exact=False) > memory:
            remedy = "Make its network smaller, or lower its batch_size, frames or size."
            refuse_above(_training_bytes(model, read, exact=True), f"models.{name}", remedy)


def memory_bytes() -> int:
    """The machine's memory and swap, or a container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, RuntimeError):  # Windows may have its counters turned off
        limits[0] += psutil.swap_memory().total
    for file in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # "max" means that there is none
            limits.append(int(Path(file).read_bytes()))
    return int(min(limits))


def _shape(stream: Stream, *, exact: bool) -> tuple[int, ...]:
    encoder = stream.encoder
    if encoder.gives == "pixels":
        return stream.frames, stream.size, stream.size, 3
    if not isinstance(encoder, TimmSettings):
        return stream.frames, len(encoder.columns or []) or 1
    if not exact:
        return stream.frames, WIDEST_BACKBONE * (1 + encoder.grid**2)
    from engagement.streams.encoders.timm_torch import Backbone

    picture = torch.zeros(1, stream.size, stream.size, 3, dtype=torch.uint8)
    return stream.frames, Backbone(encoder, stream.with_weights())(picture).shape[1]


def _training_bytes(model: ModelSettings, streams: list[Stream], *, exact: bool) -> int:
    if not isinstance(settings := model.training, GradientTraining):
        return 0
    shapes = [Shape.of(_shape(stream, exact=exact), "", stream.encoder) for stream in streams]
    needed = 0
    # A plugin may need real values, or the real width, and then cannot be measured.
    with suppress(RuntimeError, ValueError):
        # Beside the weights are their gradients, the best epoch's copy and AdamW's two averages.
        needed = _weight_bytes(model.network, shapes) * (5 if settings.optimizer == "adamw" else 3)
        if model.network.reads == "pixels" and not exact:
            needed += settings.batch_size * prod(shapes[0][:3]) * MOST_BYTES_PER_PIXEL
        elif model.network.reads == "pixels" and devices() == ["cpu"]:
            needed = max(needed, _activation_bytes(model.network, shapes, settings.batch_size))
    return needed


def _weight_bytes(settings: NetworkSettings, shapes: Shapes) -> int:
    """Cached, because building even an empty network imports much of torch."""
    cache = Cache("sizes")
    key = content_key(Code.of("train", settings).fingerprints, settings, shapes)
    if (entry := cache.read(key)) is None:
        with torch.device("meta"):  # tensors there have shapes, and take no memory
            parameters = build_network(settings, shapes, classes=2).parameters()
        cache.write(key, entry := {"bytes": np.array(sum(each.nbytes for each in parameters))})
    return int(entry["bytes"])


def _activation_bytes(settings: NetworkSettings, shapes: Shapes, batch_size: int) -> int:
    """What a batch of pixels leaves in memory for the backward pass."""
    saved: set[torch.UntypedStorage] = set()

    def keep(tensor: Tensor) -> Tensor:
        saved.add(tensor.untyped_storage())
        return tensor

    with torch.device("meta"), torch.autograd.graph.saved_tensors_hooks(keep, lambda kept: kept):
        network = build_network(settings, shapes, classes=2)
        network(*(torch.empty(batch_size, *shape, dtype=torch.uint8) for shape in shapes))
    return sum(storage.nbytes() for storage in saved)
