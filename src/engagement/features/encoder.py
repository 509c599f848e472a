"""A timm backbone as a function from uint8 pictures to feature vectors."""

from typing import Any

import timm
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from engagement.features.backbone import Backbone
from engagement.runtime.errors import UserError


class Encoder(nn.Module):
    """uint8 (batch, size, size, 3) to float (batch, width).

    The vector is the backbone's pooled output, then the mean of each grid cell of its last map.
    With a layer, the backbone ends there, and that map's mean stands for the pooled output.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.network = _load_network(backbone)
        self.grid, self.layer = backbone.grid, backbone.layer
        if self.layer:
            _check_layer(self.network, backbone.name, self.layer)
        for name in ("mean", "std"):
            values = torch.tensor(self.network.pretrained_cfg[name]) * 255
            self.register_buffer(name, values.view(1, 3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        normalised = (pictures.permute(0, 3, 1, 2).float() - self.mean) / self.std
        if self.layer:
            (last_map,) = self.network.forward_intermediates(
                normalised, [self.layer - 1], norm=True, stop_early=True, intermediates_only=True
            )
            pooled: Tensor = last_map.mean((2, 3))
        else:
            output = self.network.forward_features(normalised)
            pooled = self.network.forward_head(output, pre_logits=True)
            last_map = self._channels_first(output) if self.grid else None
        if not self.grid:
            return pooled
        cells = nn.functional.adaptive_avg_pool2d(last_map, self.grid)
        return torch.cat([pooled, cells.permute(0, 2, 3, 1).flatten(1)], dim=1)

    def _channels_first(self, last_map: Tensor) -> Tensor:
        if last_map.ndim == 3:
            patches = last_map[:, getattr(self.network, "num_prefix_tokens", 0) :]
            side = round(patches.shape[1] ** 0.5)
            return patches.transpose(1, 2).unflatten(2, (side, side))
        if getattr(self.network, "output_fmt", "NCHW") == "NHWC":
            return last_map.permute(0, 3, 1, 2)
        return last_map


def _check_layer(network: Any, name: str, layer: int) -> None:
    layers = len(network.feature_info) if hasattr(network, "forward_intermediates") else 0
    if layer > layers:
        raise UserError(f"{name} has {layers} layers to choose from. Correct `layer: {layer}`.")


def _load_network(backbone: Backbone) -> Any:
    try:
        published = timm.get_pretrained_cfg(backbone.name, allow_unregistered=False)
        is_fixed = published is not None and published.fixed_input_size
        sized: dict[str, Any] = {"img_size": backbone.size} if is_fixed else {}
        return timm.create_model(
            backbone.name,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(backbone.weights), "custom_load": False},
            num_classes=0,
            **sized,
        )
    except (RuntimeError, SafetensorError, AssertionError, KeyError) as error:
        raise UserError(
            f"{backbone.weights} does not load as {backbone.name} at size {backbone.size}: "
            f"{str(error)[:200]}. Check the name and size, or replace the file."
        ) from error
