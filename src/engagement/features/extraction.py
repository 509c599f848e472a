"""From a clip's pixels to its stored features."""

import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np

from engagement.features.backbone import Backbone
from engagement.features.feeder import Feeder
from engagement.features.onnx_runner import OnnxRunner
from engagement.features.pixels import render_clip
from engagement.runtime.cache import Arrays
from engagement.runtime.environment import devices, worker_count
from engagement.runtime.errors import UserError

_feeders: dict[Backbone, Feeder] = {}
_loading = threading.Lock()


def feeder_for(backbone: Backbone) -> Feeder:
    """This process's feeder, with a runner for each GPU, or else for each core."""
    with _loading:
        if backbone not in _feeders:
            if devices() == ["cpu"]:
                _feeders[backbone] = Feeder([OnnxRunner(backbone)] * worker_count())
            else:
                from engagement.features.torch_runner import TorchRunner

                _feeders[backbone] = Feeder([TorchRunner(backbone, gpu) for gpu in devices()])
        return _feeders[backbone]


def gather_features(rows: list[Future[np.ndarray]], backbone: Backbone) -> np.ndarray:
    """Wait for a clip's rows, and return them as float16 (frames, width)."""
    features = np.stack([row.result() for row in rows])
    if not (np.abs(features) <= np.finfo(np.float16).max).all():
        raise UserError(
            f"{backbone.name} gave features that float16 cannot hold. Choose another backbone, "
            f"or replace {backbone.weights} if it is damaged."
        )
    return features.astype(np.float16)


def record_features(video: Path, backbone: Backbone, **view: Any) -> Arrays:
    """`features`: float16 (frames, width). `view` is the arguments of `render_clip`."""
    rows = feeder_for(backbone).submit(render_clip(video, **view))
    return {"features": gather_features(rows, backbone)}
