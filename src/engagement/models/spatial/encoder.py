"""ResNet-18, attention and pooling, applied to every frame."""

from torch import Tensor, nn

from engagement.models.normalise import Normalise
from engagement.models.settings import RESNET_CHANNELS, Attention, ResNetSettings
from engagement.models.spatial.attention import ATTENTIONS
from engagement.models.spatial.pooling import Pooling


class FrameEncoder(nn.Module):
    """Maps uint8 (batch, frames, size, size, 3) to (batch, frames, pooling.outputs)."""

    def __init__(
        self, settings: ResNetSettings, pooling: Pooling, attention: Attention = "none"
    ) -> None:
        import timm

        super().__init__()
        self.normalise = Normalise()
        # timm rather than torchvision, which refuses to dilate ResNet-18.
        self.resnet = timm.create_model(
            "resnet18",
            num_classes=0,
            global_pool="",
            output_stride=settings.output_stride,
            zero_init_last=False,
        )
        # ReLU and max pooling commute, and in this order ReLU meets a quarter of the values.
        self.resnet.maxpool = nn.Sequential(self.resnet.get_submodule("maxpool"), nn.ReLU(True))
        self.resnet.act1 = nn.Identity()
        self.attention = ATTENTIONS[attention](RESNET_CHANNELS)
        self.pooling = pooling

    def forward(self, clips: Tensor) -> Tensor:
        maps = self.attention(self.resnet(self.normalise(clips.flatten(0, 1))))
        return self.pooling(maps).unflatten(0, clips.shape[:2])
