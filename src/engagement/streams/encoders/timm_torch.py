"""A timm backbone in torch, from uint8 pictures to feature vectors, and running it on a GPU."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from engagement.runtime.devices import use_full_float32
from engagement.runtime.environment import may_reduce_precision
from engagement.runtime.errors import UserError
from engagement.streams.encoders.timm import TimmSettings
from engagement.streams.stream import Encoding


class Backbone(nn.Module):
    """uint8 (batch, size, size, 3) to float (batch, width).

    The vector is the backbone's pooled output, then the mean of each grid cell of its last map.
    With a layer, the backbone ends there, and that map's mean stands for the pooled output.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, settings: TimmSettings, stream: Encoding) -> None:
        super().__init__()
        self.network = _load_network(settings.backbone, stream.weights[0], stream.size)
        self.name, self.size = settings.backbone, stream.size
        self.grid, self.layer = settings.grid, settings.layer
        if self.layer:
            _check_layer(self.network, self.name, self.layer)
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

    def export(self, batch_size: int) -> bytes:
        """As an ONNX model."""
        example = torch.zeros(batch_size, self.size, self.size, 3, dtype=torch.uint8)
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        try:
            with warnings.catch_warnings(action="ignore"):
                program = torch.onnx.export(self, (example,), verbose=False)
        except torch.onnx.OnnxExporterError as error:
            raise UserError(
                f"{self.name} cannot run at size {self.size}: {str(error.__cause__)[:200]}. "
                "Choose another size or backbone."
            ) from error
        assert program is not None
        return bytes(program.model_proto.SerializeToString())

    def _channels_first(self, last_map: Tensor) -> Tensor:
        if last_map.ndim == 3:
            patches = last_map[:, getattr(self.network, "num_prefix_tokens", 0) :]
            side = round(patches.shape[1] ** 0.5)
            return patches.transpose(1, 2).unflatten(2, (side, side))
        if getattr(self.network, "output_fmt", "NCHW") == "NHWC":
            return last_map.permute(0, 3, 1, 2)
        return last_map


class TorchRunner:
    """Serves one device, from one thread: channels last, in float16 while that stays finite."""

    def __init__(self, backbone: Backbone, device: str, batch_size: int = 128) -> None:
        self.batch_size = batch_size
        self._device = torch.device(device)
        self._encoder = backbone.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        on_gpu = self._device.type == "cuda"
        self._half = on_gpu and may_reduce_precision()
        self.precisions: frozenset[str] = frozenset()
        """Those of the features that it has returned so far."""
        if on_gpu:
            use_full_float32()
        shape = batch_size, backbone.size, backbone.size, 3
        self._staging = torch.zeros(shape, dtype=torch.uint8, pin_memory=on_gpu)

    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        done: list[np.ndarray] = []
        while len(done) < len(pictures):
            try:
                features = self._run(pictures[len(done) : len(done) + self.batch_size])
            except torch.OutOfMemoryError:
                if self.batch_size == 1:
                    raise
                self.batch_size //= 2
                continue
            if self._half and not np.isfinite(features).all():
                self._half = False  # float16 gives NaN on some cards
            else:
                self.precisions |= {"float16" if self._half else "float32"}
                done.extend(features)
        return np.stack(done)

    def _run(self, pictures: list[np.ndarray]) -> np.ndarray:
        np.stack(pictures, out=self._staging.numpy()[: len(pictures)])
        # Always a full batch: another shape would pick other kernels, and so other last bits.
        batch = self._staging[: self.batch_size].to(self._device, non_blocking=True)
        with torch.inference_mode(), torch.autocast(self._device.type, torch.float16, self._half):
            features: np.ndarray = self._encoder(batch)[: len(pictures)].float().cpu().numpy()
        return features


def _check_layer(network: Any, name: str, layer: int) -> None:
    layers = len(network.feature_info) if hasattr(network, "forward_intermediates") else 0
    if layer > layers:
        raise UserError(f"{name} has {layers} layers to choose from. Correct `layer: {layer}`.")


def _load_network(name: str, weights: Path, size: int) -> Any:
    try:
        published = timm.get_pretrained_cfg(name, allow_unregistered=False)
        is_fixed = published is not None and published.fixed_input_size
        sized: dict[str, Any] = {"img_size": size} if is_fixed else {}
        return timm.create_model(
            name,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(weights), "custom_load": False},
            num_classes=0,
            **sized,
        )
    except (RuntimeError, SafetensorError, AssertionError, KeyError) as error:
        raise UserError(
            f"{weights} does not load as {name} at size {size}: "
            f"{str(error)[:200]}. Check the name and size, or replace the file."
        ) from error
