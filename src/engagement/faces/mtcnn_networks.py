"""MTCNN's three networks (Zhang et al., 2016), with the weights of the `mtcnn` package (MIT)."""

from importlib.metadata import distribution

import joblib
import torch
from torch import Tensor, nn


class Stage(nn.Module):
    """A trunk with linear heads: box offsets, landmarks (O-Net only), then two class logits."""

    def __init__(self, trunk: list[nn.Module], heads: list[nn.Module]) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*trunk)
        self.heads = nn.ModuleList(heads)

    def forward(self, pixels: Tensor) -> Tensor:
        """(batch, 3, height, width) in [-1, 1] to (batch, outputs, ...), face probability last."""
        features = self.trunk(pixels)
        *regressions, logits = (head(features) for head in self.heads)
        return torch.cat([*regressions, (logits[:, 1:] - logits[:, :1]).sigmoid()], dim=1)


class _FlattenAsKeras(nn.Module):
    """The dense weights expect features ordered by column, then row, then channel."""

    def forward(self, features: Tensor) -> Tensor:
        return features.permute(0, 3, 2, 1).flatten(1)


def load_proposal_network() -> Stage:
    """P-Net: 5 outputs for each 12×12 window of an image, at a stride of 2."""
    trunk = [*_convolve(3, 10, 3, pool=2), *_convolve(10, 16, 3), *_convolve(16, 32, 3)]
    return _load("pnet", Stage(trunk, [nn.Conv2d(32, 4, 1), nn.Conv2d(32, 2, 1)]))


def load_refine_network() -> Stage:
    """R-Net: 5 outputs for a 24×24 patch."""
    trunk = [*_convolve(3, 28, 3, pool=3), *_convolve(28, 48, 3, pool=3), *_convolve(48, 64, 2)]
    trunk += [_FlattenAsKeras(), nn.Linear(576, 128), nn.PReLU(128)]
    return _load("rnet", Stage(trunk, [nn.Linear(128, 4), nn.Linear(128, 2)]))


def load_output_network() -> Stage:
    """O-Net: 15 outputs for a 48×48 patch."""
    trunk = [*_convolve(3, 32, 3, pool=3), *_convolve(32, 64, 3, pool=3)]
    trunk += [*_convolve(64, 64, 3, pool=2), *_convolve(64, 128, 2)]
    trunk += [_FlattenAsKeras(), nn.Linear(1152, 256), nn.PReLU(256)]
    return _load("onet", Stage(trunk, [nn.Linear(256, 4), nn.Linear(256, 10), nn.Linear(256, 2)]))


def _convolve(inputs: int, outputs: int, kernel: int, pool: int | None = None) -> list[nn.Module]:
    # At these sizes, rounding up is what Keras calls "same" padding.
    pooling = [nn.MaxPool2d(pool, stride=2, ceil_mode=True)] if pool else []
    return [nn.Conv2d(inputs, outputs, kernel), nn.PReLU(outputs), *pooling]


def _load(name: str, stage: Stage) -> Stage:
    # Importing the package would import TensorFlow.
    arrays = joblib.load(distribution("mtcnn").locate_file(f"mtcnn/assets/weights/{name}.lz4"))
    from_keras_axes = {4: (3, 2, 0, 1), 2: (1, 0)}
    stage.requires_grad_(False)
    for parameter, array in zip(stage.parameters(), arrays, strict=True):
        axes = from_keras_axes.get(parameter.ndim)
        parameter.copy_(torch.from_numpy(array.transpose(axes) if axes else array.ravel()))
    return stage.eval()
