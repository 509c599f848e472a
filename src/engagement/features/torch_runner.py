"""Running a backbone on a GPU: channels last, in float16 while that stays finite."""

import numpy as np
import torch

from engagement.features.backbone import Backbone
from engagement.features.encoder import Encoder


class TorchRunner:
    """Serves one device, from one thread."""

    def __init__(self, backbone: Backbone, device: str, batch_size: int = 128) -> None:
        self.batch_size = batch_size
        self._device = torch.device(device)
        self._encoder = Encoder(backbone).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._half = self._device.type == "cuda"
        shape = batch_size, backbone.size, backbone.size, 3
        self._staging = torch.zeros(shape, dtype=torch.uint8, pin_memory=self._half)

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
                done.extend(features)
        return np.stack(done)

    def _run(self, pictures: list[np.ndarray]) -> np.ndarray:
        np.stack(pictures, out=self._staging.numpy()[: len(pictures)])
        # Always a full batch: another shape would pick other kernels, and so other last bits.
        batch = self._staging[: self.batch_size].to(self._device, non_blocking=True)
        with torch.inference_mode(), torch.autocast(self._device.type, torch.float16, self._half):
            features: np.ndarray = self._encoder(batch)[: len(pictures)].float().cpu().numpy()
        return features
