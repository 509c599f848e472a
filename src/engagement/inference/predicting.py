"""A trained model, applied to clips and to long recordings."""

import math
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from engagement.inference.scanning import MIN_FACE_RATE, scan_windows
from engagement.inference.streams import trained_stream
from engagement.inference.windows import Grid
from engagement.models.pooled import PooledNetwork
from engagement.runtime.environment import devices
from engagement.runtime.errors import UserError
from engagement.runtime.progress import show_progress
from engagement.training.examples import as_inputs
from engagement.training.loading import load_network
from engagement.training.saved import read_saved_model
from engagement.training.scoring import mean_of_others
from engagement.video.decoding.timeline import probe


class Predictor:
    """A model folder, loaded. With several folds or seeds, their probabilities are averaged."""

    def __init__(self, model: str | Path, *, weights: str | Path | None = None) -> None:
        """`weights` is a folder of backbone weights, for a machine that cannot download them."""
        folder = Path(model)
        self.model = read_saved_model(folder)
        if self.model.trained_on.synthetic:
            warnings.warn(
                f"{folder} was trained on the synthetic demo. Its answers say nothing about real "
                "people.",
                stacklevel=2,
            )
        self.device = torch.device(devices()[0])
        self.networks = [
            load_network(folder, self.model, member, self.device) for member in self.model.members
        ]
        self.streams = [
            trained_stream(record, Path(weights) if weights else None)
            for record in self.model.streams.values()
        ]

    @torch.no_grad()
    def predict(
        self, video: str | Path, *, stride_s: float | None = None, whole: bool = False
    ) -> pd.DataFrame:
        """A row per window: video, start_s, end_s, label, face_rate and `p_<class>`.

        A window without a face has no label and no probabilities. Windows are as long as the
        training clips and `stride_s` apart, by default end to end. A video no longer than the
        dataset's clips is one window, as is any video when `whole` is set.
        """
        if stride_s is not None and not 0 < stride_s < math.inf:
            raise UserError(f"The stride is {stride_s} s. Give a number of seconds above 0.")
        timeline = probe(Path(video))
        span_s = float(timeline.times_s[-1])
        is_clip = span_s <= self._longest_clip_s and stride_s is None
        window_s = span_s if whole or is_clip else min(self.model.span_s or span_s, span_s)
        grids = [Grid(stream.frames, window_s, span_s) for stream in self.streams]
        starts_s = max(grids, key=lambda grid: grid.frames).starts_s(stride_s or window_s)

        face_rates, outputs = [], []
        with show_progress(Path(video).name, len(starts_s)) as advance:
            for window in scan_windows(Path(video), timeline, self.streams, grids, starts_s):
                face_rates.append(window.face_rate)
                if window.inputs:
                    outputs.append(self._run(window.inputs))
                advance()
        has_face = np.array(face_rates) >= MIN_FACE_RATE
        classes = self.model.classes
        probabilities = np.full((len(starts_s), len(classes)), np.nan)
        if outputs:
            probabilities[has_face] = self._probabilities(torch.stack(outputs, 1), video)
        return pd.DataFrame(
            {
                "video": str(video),
                "start_s": np.round(starts_s, 3),
                "end_s": np.round(np.add(starts_s, window_s), 3),
                "label": pd.Series(classes).take(probabilities.argmax(1)).where(has_face).array,
                "face_rate": np.round(face_rates, 3),
                **{f"p_{name}": probabilities[:, n].round(6) for n, name in enumerate(classes)},
            }
        )

    @property
    def _longest_clip_s(self) -> float:
        """One very long clip in the dataset must not turn every recording into a single window."""
        typical = self.model.span_s
        return float(np.clip(self.model.longest_span_s, 1.1 * typical, 3 * typical))

    def tensors(self, inputs: list[np.ndarray]) -> list[Tensor]:
        """One window's streams as a batch of one."""
        return as_inputs(torch.from_numpy(values)[None].to(self.device) for values in inputs)

    def _run(self, inputs: list[np.ndarray]) -> Tensor:
        """(members, classes) logits; or (1, n) statistics, which await the person's baseline."""
        streams, first = self.tensors(inputs), self.networks[0]
        if self.model.person_baseline and isinstance(first, PooledNetwork):
            return first.summarise(*streams)
        return torch.cat([network(*streams) for network in self.networks])

    def _probabilities(self, outputs: Tensor, video: str | Path) -> np.ndarray:
        """(windows, classes), from what `_run` gave, stacked along a second axis."""
        if self.model.person_baseline:
            if outputs.shape[1] < 2:
                raise UserError(
                    f"{video} has one window with a face, and this model compares a window with "
                    "the person's others. Give a longer recording, or use another model."
                )
            relative = outputs[0] - mean_of_others(outputs[0])
            outputs = torch.stack([net.get_submodule("linear")(relative) for net in self.networks])
        temperatures = outputs.new_tensor([member.temperature for member in self.model.members])
        calibrated = (outputs / temperatures[:, None, None]).double().softmax(-1)
        return calibrated.mean(0).cpu().numpy()
