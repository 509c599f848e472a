"""A trained model, applied to clips and to long recordings."""

import math
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from engagement.models.network import LinearNetwork, as_inputs, mean_of_others
from engagement.models.saved import load_network, read_saved_model
from engagement.recordings.windows import MIN_FACE_RATE, Grid, scan_windows
from engagement.runtime.devices import devices
from engagement.runtime.errors import UserError
from engagement.runtime.progress import show_progress
from engagement.video.footage import Footage


class Predictor:
    """A model folder, loaded. With several folds or seeds, their probabilities are averaged."""

    def __init__(
        self,
        model: str | Path,
        *,
        weights: str | Path | None = None,
        plugins: Iterable[str | Path] = (),
    ) -> None:
        """`weights` is a folder of backbone weights, for a machine that cannot download them.

        `plugins` are the Python files that the model needs, if any. They are run.
        """
        folder = Path(model)
        self.model = read_saved_model(
            folder, map(Path, [plugins] if isinstance(plugins, str | Path) else plugins)
        )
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
        own_weights = Path(weights) if weights else None
        self.streams = [stream.with_weights(own_weights) for stream in self.model.streams.values()]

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
        footage = Footage(Path(video))
        span_s = float(footage.timeline.times_s[-1])
        is_clip = span_s <= self._longest_clip_s and stride_s is None
        window_s = span_s if whole or is_clip else min(self.model.span_s or span_s, span_s)
        grids = [Grid(stream.frames, window_s, span_s) for stream in self.streams]
        starts_s = max(grids, key=lambda grid: grid.frames).starts_s(stride_s or window_s)

        face_rates, outputs = [], []
        with show_progress(Path(video).name, len(starts_s)) as advance:
            for window in scan_windows(footage, self.streams, grids, starts_s):
                face_rates.append(window.face_rate)
                if window.inputs:
                    outputs.append(self._run(window.inputs))
                advance()
        has_face = np.array(face_rates) >= MIN_FACE_RATE
        logits = np.empty((len(self.networks), 0, len(self.model.classes)))
        if outputs:
            logits = self._logits(torch.stack(outputs, 1), video).cpu().numpy()
        answers = self.model.task.answers(logits, [each.temperature for each in self.model.members])
        answers = answers.set_axis(np.flatnonzero(has_face)).reindex(range(len(starts_s)))
        windows = {
            "video": str(video),
            "start_s": np.round(starts_s, 3),
            "end_s": np.round(np.add(starts_s, window_s), 3),
            "label": answers.pop("predicted").astype("str"),
            "face_rate": np.round(face_rates, 3),
        }
        return pd.DataFrame(windows).join(answers)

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
        if self.model.person_baseline and isinstance(first, LinearNetwork):
            return first.summarise(*streams)
        return torch.cat([network(*streams) for network in self.networks])

    def _logits(self, outputs: Tensor, video: str | Path) -> Tensor:
        """(members, windows, classes), from what `_run` gave, stacked along a second axis."""
        if self.model.person_baseline:
            if outputs.shape[1] < 2:
                raise UserError(
                    f"{video} has one window with a face, and this model compares a window with "
                    "the person's others. Give a longer recording, or use another model."
                )
            relative = outputs[0] - mean_of_others(outputs[0])
            outputs = torch.stack([net.get_submodule("linear")(relative) for net in self.networks])
        return outputs
