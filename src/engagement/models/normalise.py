"""Turns pixels into the values that a network's published weights expect."""

import torch
from torch import Tensor, nn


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
