"""Grad-CAM: where in each frame a model finds its evidence."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from engagement.models.network import Network
from engagement.recordings.files import output_file, printable_path
from engagement.recordings.pictures import demo_notice, save_sheet, shown_frames
from engagement.recordings.predictor import Predictor
from engagement.runtime.errors import UserError
from engagement.video.footage import Footage


def heat_maps(network: Network, clip: Tensor, target: int | None) -> tuple[np.ndarray, int]:
    """Maps (frames, size, size) from 0 to 1, and their class: by default the predicted one.

    `clip` is uint8 (1, frames, size, size, 3).
    """
    layer = network.gradcam_layer()
    assert layer is not None
    outputs: list[Tensor] = []
    # cuDNN's LSTM has no backward pass in evaluation mode.
    with (
        layer.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output)),
        torch.backends.cudnn.flags(enabled=False),
    ):
        logits = network(clip)[0]
    target = int(logits.argmax()) if target is None else target
    (gradient,) = torch.autograd.grad(logits[target], outputs[0])
    evidence = (gradient.mean((2, 3), keepdim=True) * outputs[0].detach()).sum(1, keepdim=True)
    maps = torch.nn.functional.interpolate(evidence.relu(), clip.shape[2:4], mode="bilinear")[:, 0]
    peaks = maps.amax((1, 2), keepdim=True)
    return (maps / peaks.where(peaks > 0, 1)).cpu().numpy(), target


def save_gradcam(
    folder: Path, footage: Footage, predictors: Mapping[str, Predictor], class_name: str | None
) -> Path:
    """One sheet: the first model's input, then a row of heat maps for each model."""
    rows: dict[str, list[np.ndarray]] = {}
    for name, predictor in predictors.items():
        network, stream = predictor.networks[0], predictor.streams[0]
        classes = predictor.model.classes
        if network.gradcam_layer() is None:
            raise UserError(f"{name} has no ResNet map. Choose a model such as models/refeip.")
        if class_name is not None and class_name not in classes:
            raise UserError(f"{name} has no class {class_name}. Choose from {', '.join(classes)}.")
        *_, crops = stream.read(footage)
        target = None if class_name is None else classes.index(class_name)
        maps, target = heat_maps(network, predictor.tensors([crops])[0], target)
        shown = shown_frames(stream.frames)
        rows.setdefault("input", list(crops[shown]))
        rows[f"{name}\nclass {classes[target]}"] = [_overlay(crops[n], maps[n]) for n in shown]
    notice = demo_notice(any(each.model.trained_on.synthetic for each in predictors.values()))
    video, part = footage.video, "".join(f"-{time_s:g}" for time_s in footage.interval_s or ())
    sheet = output_file(folder, video, f"{part}-gradcam.png")
    save_sheet(sheet, video, f"Grad-CAM: {printable_path(video.name)}{part}{notice}", rows)
    return sheet


def _overlay(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    colours = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_JET)
    return cv2.addWeighted(picture, 0.55, cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), 0.45, 0)
