"""Ways to turn ResNet's maps (n, 512, side, side) into vectors (n, outputs)."""

from torch import Tensor, nn
from torch.nn import functional

RESNET_CHANNELS = 512
FOWD_SHUFFLE = 16


class Pooling(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs


class AveragePooling(Pooling):
    def __init__(self) -> None:
        super().__init__(RESNET_CHANNELS)

    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))


class Fowd(Pooling):
    """FOWD: pooling that gives little weight to the map's border, where padding has eroded it.

    Pixel shuffle gathers the border cells at the edge of two large planes, and an unpadded
    convolution visits that edge less often than the centre.
    """

    def __init__(self, kernel: int, stride: int, batch_norm: bool, side: int) -> None:
        super().__init__(((side * FOWD_SHUFFLE - kernel) // stride + 1) ** 2)
        self.convolution = SharedKernel(kernel, stride)
        planes = RESNET_CHANNELS // FOWD_SHUFFLE**2
        self.norm = nn.BatchNorm2d(planes) if batch_norm else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        planes = functional.pixel_shuffle(maps, FOWD_SHUFFLE)
        return self.norm(self.convolution(planes)).mean(1).flatten(1)


class KernelPooling(Pooling):
    """FOWD's shared kernel applied straight to the map, as in the paper's kernel sweep."""

    def __init__(self, kernel: int, side: int) -> None:
        super().__init__(RESNET_CHANNELS * (side - kernel + 1) ** 2)
        self.convolution = SharedKernel(kernel, stride=1)

    def forward(self, maps: Tensor) -> Tensor:
        return self.convolution(maps).flatten(1)


class SharedKernel(nn.Conv2d):
    """Convolves every channel with the same kernel, without padding or bias."""

    def __init__(self, kernel: int, stride: int) -> None:
        super().__init__(1, 1, kernel, stride, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        planes = super().forward(maps.flatten(0, 1)[:, None])
        return planes.reshape(*maps.shape[:2], *planes.shape[2:])
