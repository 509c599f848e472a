"""From each frame's pixels to its vector: normalising, ResNet-18, and RefEIP's FAE."""

import torch
from torch import Tensor, nn

from engagement.models.layers.attention import ATTENTIONS, Attention
from engagement.models.layers.pooling import RESNET_CHANNELS, Pooling


class Normalise(nn.Module):
    """Maps uint8 RGB (n, ..., 3) to float (n, 3, ...). The defaults are ImageNet's.

    The result stays channels-last in memory, the layout in which convolutions are fastest.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        mean: tuple[float, float, float] = (0.485, 0.456, 0.406),
        std: tuple[float, float, float] = (0.229, 0.224, 0.225),
    ) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        if pixels.dtype != torch.uint8 or pixels.shape[-1] != 3:
            raise ValueError(
                f"expected uint8 pixels with RGB last, not {pixels.dtype} {tuple(pixels.shape)}"
            )
        return (pixels - self.mean).div_(self.std).movedim(-1, 1)


class FrameEncoder(nn.Module):
    """Maps uint8 (batch, frames, size, size, 3) to (batch, frames, pooling.outputs)."""

    def __init__(self, output_stride: int, pooling: Pooling, attention: Attention = "none") -> None:
        import timm

        super().__init__()
        self.normalise = Normalise()
        # timm rather than torchvision, which refuses to dilate ResNet-18.
        self.resnet = timm.create_model(
            "resnet18",
            num_classes=0,
            global_pool="",
            output_stride=output_stride,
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


class FacialAffinity(nn.Module):
    """Adds a moving average of all faces' vectors to each of (batch, frames, width).

    Evaluation adds the stored average, so that a clip's score does not depend on its batch.
    """

    mean: Tensor
    initialised: Tensor

    def __init__(self, width: int, rate: float) -> None:
        super().__init__()
        self.rate_logit = nn.Parameter(torch.tensor(rate).logit())
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("initialised", torch.tensor(False))

    def forward(self, vectors: Tensor) -> Tensor:
        if not self.training:
            return vectors + self.mean
        batch_mean = vectors.mean((0, 1))
        # `where` rather than `if`, which would wait for the GPU.
        previous = torch.where(self.initialised, self.mean, batch_mean.detach())
        mean = previous + self.rate_logit.sigmoid() * (batch_mean - previous)
        self.store(mean)
        return vectors + mean

    def store(self, mean: Tensor) -> None:
        self.mean.copy_(mean.detach())
        self.initialised.fill_(True)
