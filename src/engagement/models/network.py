"""What the pipeline, training and prediction may ask of any network, and the networks by name."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator
from torch import Tensor, nn

from engagement.models.gaps import GapFiller
from engagement.models.head import AnyHead, Head
from engagement.runtime.registry import PartSettings, Registry
from engagement.streams.stream import EncoderSettings

BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


class Shape(tuple[int, ...]):
    """A clip's shape in one stream: (frames, width), or (frames, size, size, 3) for pixels."""

    name: str
    columns: list[str] | None
    has_gaps: bool

    @classmethod
    def of(
        cls, sizes: Sequence[int], name: str = "", encoder: EncoderSettings | None = None
    ) -> Self:
        shape = cls(sizes)
        shape.name, shape.columns = name, encoder.columns if encoder else None
        shape.has_gaps = bool(encoder and encoder.has_gaps)
        return shape


Shapes = Sequence[Shape]


class NetworkSettings(PartSettings):
    """What the pipeline may ask about a network without building it."""

    reads: ClassVar[Literal["features", "pixels"]] = "features"
    is_linear: ClassVar[bool] = False
    """Whether it builds a `LinearNetwork`, which is solved rather than trained in epochs."""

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


class SequenceSettings(NetworkSettings):
    """A network around a temporal network, whose default sizes depend on what it is fed."""

    temporal_sizes: ClassVar[dict[str, dict[str, Any]]] = {}
    temporal: AnyHead

    @field_validator("temporal", mode="before")
    @classmethod
    def _fill_in_sizes(cls, given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        sizes = cls.temporal_sizes
        return sizes.get("*", {}) | sizes.get(str(given.get("name")), {}) | given

    @property
    def fewest_frames(self) -> int:
        return self.temporal.fewest_frames


def default_head(name: str) -> Any:
    return Field(default={"name": name}, validate_default=True)


class PretrainableSettings(NetworkSettings):
    """A pixel network for which published weights exist."""

    reads: ClassVar = "pixels"
    published_weights: ClassVar[str]
    pretrained: bool = False

    @property
    def pretrained_weights(self) -> str | None:
        return self.published_weights if self.pretrained else None


class Network(nn.Module):
    """Maps one tensor per stream to logits (batch, classes).

    A feature stream is float32 (batch, frames, width). A pixel network takes a single stream,
    uint8 RGB (batch, frames, size, size, 3), and normalises it itself.
    """

    def forward(self, *streams: Tensor) -> Tensor:
        raise NotImplementedError

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        """Take all but the classifier from the weights that `pretrained_weights` names."""
        raise ValueError(f"{type(self).__name__} has no published weights to start from")

    def undecayed_parameters(self) -> list[nn.Parameter]:
        """The parameters that weight decay must leave alone."""
        return []

    def gradcam_layer(self) -> nn.Module | None:
        """The module that outputs the last map (batch * frames, 512, height, width), if any."""
        return None

    def merge_kernels(self) -> None:
        """Take the export form: the same scores in evaluation, from a different state dict."""
        for module in list(self.modules()):
            if isinstance(module, Head):
                module.merge_kernels()

    def recompute_statistics(self, batches: Iterable[Sequence[Tensor]]) -> None:
        """Replace every running average by its value over `batches` under the present weights.

        Each batch holds the arguments of `forward`. They are read once, or not at all by a
        network that keeps no averages.
        """
        recompute_batch_norms(self, batches)


def load_without(module: nn.Module, state: dict[str, Tensor], *unused: str) -> None:
    """Load `state` strictly, apart from the entries under the `unused` top-level names."""
    module.load_state_dict(
        {key: value for key, value in state.items() if key.partition(".")[0] not in unused}
    )


# A network is built from (settings, shapes, classes).
NETWORKS = Registry[Network]("network", "engagement.models.networks", NetworkSettings)
AnyNetwork = Annotated[SerializeAsAny[NetworkSettings], BeforeValidator(NETWORKS.parse)]


def build_network(settings: NetworkSettings, shapes: Shapes, classes: int) -> Network:
    """A network initialised from torch's global seed; `load_pretrained` is a separate step."""
    for shape in shapes:
        are_pixels = len(shape) == 4 and tuple(shape[2:]) == (shape[1], 3)
        if not (are_pixels if settings.reads == "pixels" else len(shape) == 2):
            raise ValueError(f"{settings.name} reads {settings.reads}, not clips of shape {shape}")
    settings.check_inputs([shape[0] for shape in shapes], shapes[0][1] if shapes else 0)
    network = NETWORKS.build(settings, shapes, classes)
    if not settings.is_linear and any(shape.has_gaps for shape in shapes):
        network.gaps = gaps = GapFiller({n: s[1] for n, s in enumerate(shapes) if s.has_gaps})
        network.register_forward_pre_hook(lambda _, streams: gaps(*streams))
    return network


def as_inputs(streams: Iterable[Tensor]) -> list[Tensor]:
    """Stored values as a network takes them: float32 features, or uint8 pixels."""
    return [stream.float() if stream.is_floating_point() else stream for stream in streams]


@torch.no_grad()
def recompute_batch_norms(module: nn.Module, batches: Iterable[Sequence[Tensor]]) -> list[Tensor]:
    """Average each BatchNorm's statistics over `batches`, with dropout off.

    Returns the module's output for each batch; without a BatchNorm, no batch is read.
    Modes and momenta are left as they were.
    """
    momenta = {norm: norm.momentum for norm in module.modules() if isinstance(norm, BATCH_NORMS)}
    if not momenta:
        return []
    modes = {part: part.training for part in module.modules()}
    outputs, clips = [], 0
    try:
        module.eval()
        for streams in batches:
            clips += len(streams[0])
            for norm in momenta:
                # A mean over clips: momentum None would weigh a final lone clip as a full batch.
                norm.train().momentum = len(streams[0]) / clips
            outputs.append(module(*streams))
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        for part, training in modes.items():
            part.training = training
    return outputs
