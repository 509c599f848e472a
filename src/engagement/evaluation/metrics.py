"""Scores from a table of predictions. Folds are pooled, and seeds are averaged."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from engagement.models.saved import SavedModel
from engagement.models.task import Task
from engagement.streams.presence import MIN_FACE_RATE

CALIBRATION_BINS = 10


def calibration_error(rows: pd.DataFrame, classes: list[str]) -> float:
    """The mean gap between confidence and accuracy, over equal-width bins of confidence."""
    confidence = rows[[f"p_{name}" for name in classes]].max(axis=1)
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(upper=CALIBRATION_BINS - 1)
    gaps = (confidence - (rows.label == rows.predicted)).groupby([rows.seed, bins]).sum()
    return float(gaps.abs().sum() / len(rows))


def score_split(rows: pd.DataFrame, task: Task) -> dict[str, Any]:
    """The scores of one split, as the metrics file holds them."""
    seeds = [
        (task.targets(own.label), task.targets(own.predicted)) for _, own in rows.groupby("seed")
    ]
    scores = pd.DataFrame([task.scores(*pair) for pair in seeds]).mean().to_dict()
    if not task.classes:
        baseline = task.scores(task.targets(rows.label), task.targets(rows.majority))
        return _rounded(scores | {"mean_baseline_mae": baseline["mae"]})
    scores["calibration_error"] = calibration_error(rows, task.classes)
    scores["majority_accuracy"] = (rows.label == rows.majority).mean()
    every, columns = range(len(task.classes)), ["precision", "recall", "f1", "support"]
    by_class = [
        precision_recall_fscore_support(*pair, labels=every, average=None, zero_division=0)
        for pair in seeds
    ]
    table = pd.DataFrame(np.mean(by_class, 0).T.round(4), columns=columns)
    table.insert(0, "class", task.classes)
    return _rounded(scores) | {"per_class": table.astype({"support": int}).to_dict("records")}


def score_answered(tests: pd.DataFrame, task: Task) -> dict[str, Any]:
    """How many test clips `predict` would not answer, and the scores on the others."""
    answered = tests[tests.face_rate >= MIN_FACE_RATE]
    scores = score_split(answered, task) if 0 < len(answered) < len(tests) else {}
    scores.pop("per_class", None)
    return {"clips_without_face": tests.clip_id.nunique() - answered.clip_id.nunique(), **scores}


def describe_model(model: SavedModel) -> dict[str, Any]:
    """What a metrics file says of the model itself."""
    return {
        "target": model.target,
        "preset": model.trained_on.preset,
        "synthetic": model.trained_on.synthetic,
        "people_kept_apart": bool(model.trained_on.subjects),
        "parameters": model.parameters,
        "pretrained": model.network.reads == "features" or bool(model.network.pretrained_weights),
        "person_baseline": model.person_baseline,
    }


def _rounded(scores: dict[str, float]) -> dict[str, float]:
    return {name: round(float(value), 4) for name, value in scores.items()}
