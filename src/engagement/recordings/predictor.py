"""Trained models, applied to clips and to long recordings."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from engagement.datasets.clip import open_footage
from engagement.datasets.sources.hashes import hash_content
from engagement.models.linear import LinearNetwork
from engagement.models.network import as_inputs
from engagement.models.saved import check_is_current, load_network, read_saved_model, reasons_for
from engagement.recordings.attendance import Attendance
from engagement.recordings.files import Paths, list_videos, printable_path, warn_of_note
from engagement.recordings.windows import Grid, scan_windows
from engagement.runtime.devices import devices
from engagement.runtime.errors import UserError
from engagement.runtime.progress import show_progress
from engagement.streams.presence import Presence

# For a model that was trained on still pictures, which have no length.
STILLS_WINDOW_S = 1.0


BOX = ["left", "top", "right", "bottom"]


class _Seen(NamedTuple):
    """One person in one window."""

    presence: Presence
    box: np.ndarray
    output: np.ndarray | None
    """Logits (members, outputs) or, if it is needed later, a linear model's summary (1, n)."""


@dataclass
class _Scan:
    """One model's pass over one video."""

    starts_s: list[float]
    window_s: float
    attendance: Attendance
    seen: dict[int, dict[int, _Seen]] = field(default_factory=lambda: defaultdict(dict))
    """By the person's key, and then by the window's number."""


class Prediction(NamedTuple):
    windows: pd.DataFrame
    attendance: Attendance


class Predictor:
    """A model folder, loaded. With several folds or seeds, their answers are averaged."""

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
        self.folder = folder = Path(model)
        files = [plugins] if isinstance(plugins, str | Path) else plugins
        self.model = read_saved_model(folder, map(Path, files))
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
        check_is_current(folder, self.model)
        self._linear = [each for each in self.networks if isinstance(each, LinearNetwork)]
        own_weights = Path(weights) if weights else None
        self.streams = [stream.with_weights(own_weights) for stream in self.model.streams.values()]
        self._baselines: dict[str, list[np.ndarray]] = {}

    def predict(
        self,
        video: str | Path,
        *,
        stride_s: float | None = None,
        whole: bool = False,
        baseline: Paths = (),
        reasons: int = 0,
    ) -> pd.DataFrame:
        """A row per person and window: video, start_s, end_s, label, face_rate, `p_<class>`,
        person, status, and the face's left, top, right and bottom.

        Only a window whose status is `ok` has a label and probabilities. Windows are as long as
        the training clips and `stride_s` apart, by default end to end. A video no longer than the
        dataset's clips is one window, as is any video when `whole` is set.

        A model with a person baseline needs other recordings of this person in `baseline`.
        `reasons` adds that many of each answer's strongest reasons, with their parts in its logit.
        """
        options: Any = {
            "stride_s": stride_s,
            "whole": whole,
            "baseline": baseline,
            "reasons": reasons,
        }
        return predict_together([self], video, **options)[0].windows

    @property
    def reads_movement(self) -> bool:
        return self.model.span_s > 0 and any(stream.frames > 1 for stream in self.streams)

    def sources(self, given: Paths) -> list[Path]:
        """The files and folders to predict. Pictures are frames unless it was trained on stills."""
        return list_videos(given, pictures_are_frames=self.model.span_s > 0)

    def tensors(self, inputs: list[np.ndarray]) -> list[Tensor]:
        """One window's streams as a batch of one."""
        return as_inputs(torch.from_numpy(values)[None].to(self.device) for values in inputs)

    def check_options(self, baseline: list[Path], reasons: int) -> None:
        if self.model.person_baseline and not baseline:
            raise UserError(
                f"{self.folder} compares a window with how that person usually looks. Name other "
                "recordings of them, in a range of states, with --baseline or `baseline=`. The "
                "recording itself cannot serve: a state that lasts throughout would look usual."
            )
        if reasons and not (self._linear and self._linear[0].moments is not None):
            raise UserError(
                f"{self.folder} cannot give reasons. They need a linear model on named "
                "measurements, such as `behaviour`."
            )

    def _window_s(self, span_s: float, stride_s: float | None, whole: bool) -> float:
        typical = self.model.span_s or STILLS_WINDOW_S
        # One very long clip in the dataset must not turn every recording into a single window.
        longest = np.clip(self.model.longest_span_s, 1.1 * typical, 3 * typical)
        return span_s if whole or (span_s <= longest and stride_s is None) else min(typical, span_s)

    def _keeps_summaries(self, reasons: int) -> bool:
        return bool(reasons or self.model.person_baseline)

    def _run(self, inputs: list[np.ndarray], reasons: int) -> np.ndarray:
        streams = self.tensors(inputs)
        if not self._linear:
            return torch.cat([network(*streams) for network in self.networks]).cpu().numpy()
        output = self._linear[0].summarise(*streams)
        if not self._keeps_summaries(reasons):
            output = torch.cat([network.classify(output) for network in self._linear])
        return output.cpu().numpy()

    def _usual(self, video: Path, baseline: list[Path]) -> Tensor:
        """The mean summary (n,) of the windows of the other recordings."""
        others = {hash_content(other): other for other in baseline}
        others.pop(hash_content(video), None)
        for sha256 in others.keys() - self._baselines.keys():
            (scan,) = _scan([self], others[sha256], None, False, 0)
            self._check_is_alone(others[sha256], scan)
            own = scan.seen[next(iter(scan.attendance.numbers()))].values()
            self._baselines[sha256] = [seen.output for seen in own if seen.output is not None]
        if not (summaries := [row for sha256 in others for row in self._baselines[sha256]]):
            raise UserError(
                f"{video} has no baseline: no other recording that --baseline names shows a face. "
                "Name one that does."
            )
        return torch.from_numpy(np.concatenate(summaries)).to(self.device).nanmean(0)

    def _check_is_alone(self, video: Path, scan: _Scan) -> None:
        needs = ["a baseline"] * self.model.person_baseline
        needs += ["a toolkit's table" for stream in self.streams if stream.encoder.reads_table]
        if needs and (count := len(scan.attendance.living)) > 1:
            raise UserError(
                f"{printable_path(video)} shows {count} people, but {self.folder} uses {needs[0]}, "
                "which describes one. Crop or cut the video to one person, or use another model."
            )

    def _table(self, video: Path, scan: _Scan, baseline: list[Path], reasons: int) -> pd.DataFrame:
        self._check_is_alone(video, scan)
        numbers, windows, seen = zip(*_rows(scan), strict=True)
        answered = {row: own.output for row, own in enumerate(seen) if own.output is not None}
        answers = self._answers(video, list(answered.values()), baseline, reasons)
        answers = answers.set_axis(list(answered)).reindex(range(len(seen)))
        starts_s, predicted = np.take(scan.starts_s, windows), answers.pop("predicted")
        answer = {"label": predicted.astype("str")} if self.model.classes else {"score": predicted}
        first = {
            "video": printable_path(video),
            "start_s": starts_s.round(3),
            "end_s": (starts_s + scan.window_s).round(3),
            **answer,
            "face_rate": np.round([own.presence.face_rate for own in seen], 3),
        }
        who = {"person": numbers, "status": [own.presence.status for own in seen]}
        boxes = pd.DataFrame([own.box for own in seen], columns=BOX).round().astype("Int64")
        return pd.concat([pd.DataFrame(first), answers, pd.DataFrame(who), boxes], axis=1)

    def _answers(
        self, video: Path, kept: list[np.ndarray], baseline: list[Path], reasons: int
    ) -> pd.DataFrame:
        """`predicted`, any probabilities and any reasons, for each of `_run`'s outputs."""
        task, members = self.model.task, self.model.members
        outputs = np.stack(kept, 1) if kept else np.empty((len(members), 0, task.outputs))
        summaries = torch.empty(0)
        if kept and self._keeps_summaries(reasons):
            usual = self._usual(video, baseline) if self.model.person_baseline else 0
            summaries = torch.from_numpy(outputs[0]).to(self.device) - usual
            outputs = torch.stack([own.classify(summaries) for own in self._linear]).cpu().numpy()
        pairs = zip(members, outputs, strict=True)
        answers = task.answers(np.stack([member.calibrate(own) for member, own in pairs]))
        return (
            answers.join(self._reasons(summaries, answers.predicted, reasons))
            if reasons
            else answers
        )

    def _reasons(self, summaries: Tensor, predicted: pd.Series, count: int) -> pd.DataFrame:
        """reason_1, weight_1 and so on, then `other_weight`. The weights sum to `logit`."""
        networks, rows = list(zip(self.model.members, self._linear, strict=True)), []
        for summary, answer in zip(summaries, predicted, strict=True):
            parts = pd.Series(reasons_for(self.model, networks, summary, answer))
            # For a class, what speaks for it; for a score, what moves it most either way.
            named = parts.drop("").sort_values(
                ascending=False, key=None if self.model.classes else abs
            )
            strongest = named[named > 0][:count] if self.model.classes else named[:count]
            row: dict[str, Any] = {
                "other_weight": parts.sum() - strongest.sum(),
                "logit": parts.sum(),
            }
            for rank, (words, part) in enumerate(strongest.items(), 1):
                row |= {f"reason_{rank}": words, f"weight_{rank}": part}
            rows.append(row)
        ranked = [f"{name}_{rank}" for rank in range(1, count + 1) for name in ("reason", "weight")]
        return pd.DataFrame(rows, columns=[*ranked, "other_weight", "logit"]).round(6)


@torch.no_grad()
def predict_together(
    predictors: Sequence[Predictor],
    video: str | Path,
    *,
    stride_s: float | None = None,
    whole: bool = False,
    baseline: Paths = (),
    reasons: int = 0,
) -> list[Prediction]:
    """Each model's `predict`. Models of one dataset share one decoding, and any common streams."""
    if stride_s is not None and not 0 < stride_s < math.inf:
        raise UserError(f"The stride is {stride_s} s. Give a number of seconds above 0.")
    others = predictors[0].sources(baseline)
    for predictor in predictors:
        predictor.check_options(others, reasons)
    scans = _scan(predictors, Path(video), stride_s, whole, reasons)
    return [
        Prediction(predictor._table(Path(video), scan, others, reasons), scan.attendance)
        for predictor, scan in zip(predictors, scans, strict=True)
    ]


def _scan(
    predictors: Sequence[Predictor], video: Path, stride_s: float | None, whole: bool, reasons: int
) -> list[_Scan]:
    footage = open_footage(video, frame_rate=predictors[0].model.frame_rate)
    span_s = float(footage.timeline.times_s[-1])
    warn_of_note(footage)
    by_length = defaultdict(list)
    scans: dict[Predictor, _Scan] = {}
    for predictor in predictors:
        if not span_s and predictor.reads_movement:
            raise UserError(
                f"{printable_path(video)} is a single picture, which {predictor.folder} would take "
                "for a person who never moves. Give a video, or use a model trained on stills."
            )
        by_length[predictor._window_s(span_s, stride_s, whole)].append(predictor)
    for window_s, alike in by_length.items():
        models = [predictor.streams for predictor in alike]
        grids = {s: Grid(s.frames, window_s, span_s) for streams in models for s in streams}
        starts_s = max(grids.values(), key=lambda grid: grid.frames).starts_s(stride_s or window_s)
        attendance = Attendance()
        scans |= {predictor: _Scan(starts_s, window_s, attendance) for predictor in alike}
        with show_progress(printable_path(video.name), len(starts_s)) as advance:
            scanned = scan_windows(footage, models, grids, starts_s, attendance)
            for number, people in enumerate(scanned):
                for key, windows in people.items():
                    for predictor, window in zip(alike, windows, strict=True):
                        output = predictor._run(window.inputs, reasons) if window.inputs else None
                        seen = _Seen(window.presence, window.box, output)
                        scans[predictor].seen[key][number] = seen
                advance()
    attendance.warn_of_faces(footage)
    return [scans[predictor] for predictor in predictors]


def _rows(scan: _Scan) -> Iterator[tuple[int, int, _Seen]]:
    """Each row's person and window. Someone alone has every window, and others their stay's."""
    absent = _Seen(Presence("no_face", 0.0), np.full(4, np.nan), None)
    is_alone = len(scan.attendance.living) < 2
    for key, number in scan.attendance.numbers().items():
        seen, is_alive = scan.seen[key], scan.attendance.census.is_alive(key)
        stay = range(min(seen, default=0), max(seen, default=-1) + 1)
        for window in range(len(scan.starts_s)) if is_alone and number == 1 else stay:
            own = seen.get(window, absent)
            if not is_alive and own.presence.status == "ok":
                own = _Seen(Presence("still", 0.0), own.box, None)
            yield number, window, own
