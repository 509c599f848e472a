"""Networks that treat a clip as one volume: C3D, I3D, S3D and Swin-B."""

from typing import ClassVar

from pydantic import PositiveInt
from torch import Tensor, nn

from engagement.models.head import Probability
from engagement.models.layers.frames import Normalise
from engagement.models.network import (
    NETWORKS,
    Network,
    NetworkSettings,
    PretrainableSettings,
    Shapes,
    load_without,
)


class VolumeNetwork(Network):
    """A trunk from (batch, 3, frames, size, size) to (batch, width), and a linear classifier."""

    def __init__(
        self, normalise: Normalise, trunk: nn.Module, width: int, dropout: float, classes: int
    ) -> None:
        super().__init__()
        self.normalise = normalise
        self.trunk = trunk
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, classes))

    def forward(self, *streams: Tensor) -> Tensor:
        return self.classifier(self.trunk(self.normalise(*streams)))


class C3dSettings(NetworkSettings):
    reads: ClassVar = "pixels"
    hidden: PositiveInt = 4096
    dropout: Probability = 0.5

    @property
    def fewest_frames(self) -> int:
        return 16

    @property
    def smallest_size(self) -> int:
        return 16


@NETWORKS.register("c3d", C3dSettings)
class C3d(VolumeNetwork):
    def __init__(self, settings: C3dSettings, shapes: Shapes, classes: int) -> None:
        frames, size = shapes[0][:2]
        stages = [
            ([64], nn.MaxPool3d((1, 2, 2))),
            ([128], nn.MaxPool3d(2)),
            ([256, 256], nn.MaxPool3d(2)),
            ([512, 512], nn.MaxPool3d(2)),
            ([512, 512], nn.MaxPool3d(2, padding=(0, 1, 1))),
        ]
        trunk, channels = nn.Sequential(), 3
        for widths, pool in stages:
            for width in widths:
                trunk.extend([nn.Conv3d(channels, width, 3, padding=1), nn.ReLU(inplace=True)])
                channels = width
            trunk.append(pool)
        flat, hidden = channels * (frames // 16) * (size // 32 + 1) ** 2, settings.hidden
        trunk.extend([nn.Flatten(), nn.Linear(flat, hidden), nn.ReLU()])
        trunk.extend([nn.Dropout(settings.dropout), nn.Linear(hidden, hidden), nn.ReLU()])
        for layer in trunk:
            # With no normalisation, the signal fades away under torch's default initialisation.
            if isinstance(layer, nn.Conv3d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        super().__init__(Normalise(), trunk, hidden, settings.dropout, classes)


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


@NETWORKS.register("i3d", I3dSettings)
class I3d(VolumeNetwork):
    """GoogLeNet with its square kernels inflated to cubes."""

    def __init__(self, settings: I3dSettings, shapes: Shapes, classes: int) -> None:
        from torchvision.models import GoogLeNet

        trunk = GoogLeNet(aux_logits=False, init_weights=False, dropout=0)
        width, trunk.fc = trunk.fc.in_features, nn.Identity()
        for name, module in list(trunk.named_modules())[1:]:
            trunk.set_submodule(name, _inflate(module))
        for name in ("maxpool1", "maxpool2"):
            trunk.set_submodule(name, nn.MaxPool3d((1, 3, 3), (1, 2, 2), ceil_mode=True))
        # The published weights were ported from TensorFlow, and expect pixels from -1 to 1.
        normalise = Normalise(mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5))
        super().__init__(normalise, trunk, width, settings.dropout, classes)

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        inflated = {key: _inflate_kernel(value) for key, value in state.items()}
        load_without(self.trunk, inflated, "fc", "aux1", "aux2")


class S3dSettings(InceptionSettings):
    published_weights: ClassVar = "torchvision/S3D_Weights.KINETICS400_V1"


@NETWORKS.register("s3d", S3dSettings)
class S3d(VolumeNetwork):
    def __init__(self, settings: S3dSettings, shapes: Shapes, classes: int) -> None:
        from torchvision.models.video import S3D_Weights, s3d

        trunk = s3d()
        # The stock pool is 7×7, larger than what is left of a 112-pixel frame.
        trunk.avgpool = nn.AdaptiveAvgPool3d(1)
        width, trunk.classifier = trunk.classifier[1].in_channels, nn.Identity()
        published = S3D_Weights.KINETICS400_V1.transforms()
        normalise = Normalise(published.mean, published.std)
        super().__init__(normalise, trunk, width, settings.dropout, classes)

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        load_without(self.trunk, state, "classifier")


class SwinSettings(PretrainableSettings):
    published_weights: ClassVar = "torchvision/Swin3D_B_Weights.KINETICS400_V1"
    dropout: Probability = 0.0

    @property
    def smallest_size(self) -> int:
        """Any smaller, and the last stage has a single position to attend to."""
        return 33


@NETWORKS.register("swin_b", SwinSettings)
class SwinB(VolumeNetwork):
    def __init__(self, settings: SwinSettings, shapes: Shapes, classes: int) -> None:
        from torchvision.models.video import swin3d_b

        trunk = swin3d_b()
        width, trunk.head = trunk.head.in_features, nn.Identity()
        super().__init__(Normalise(), trunk, width, settings.dropout, classes)

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        load_without(self.trunk, state, "head")


def _inflate(layer: nn.Module) -> nn.Module:
    """The 3D counterpart of one of GoogLeNet's 2D layers; any other module is returned as is."""
    match layer:
        case nn.Conv2d(kernel_size=(kernel, _), stride=(stride, _), padding=(int(padding), _)):
            return nn.Conv3d(
                layer.in_channels, layer.out_channels, kernel, stride, padding, bias=False
            )
        case nn.MaxPool2d(kernel_size=int(kernel), stride=int(stride), padding=int(padding)):
            return nn.MaxPool3d(kernel, stride, padding, ceil_mode=layer.ceil_mode)
        case nn.BatchNorm2d():
            return nn.BatchNorm3d(layer.num_features, layer.eps)
        case nn.AdaptiveAvgPool2d():
            return nn.AdaptiveAvgPool3d(1)
    return layer


def _inflate_kernel(weight: Tensor) -> Tensor:
    """Spread a 2D kernel evenly over time, so that it answers a still clip as it did the image."""
    if weight.ndim != 4:
        return weight
    depth = weight.shape[-1]
    return weight[:, :, None].expand(-1, -1, depth, -1, -1) / depth
