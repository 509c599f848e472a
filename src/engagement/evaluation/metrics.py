"""Scores from a table of predictions. Folds are pooled, and seeds are averaged."""

from typing import Any

import numpy as np
import pandas as pd

from engagement.training.scores import confusion_matrix, score_classes, score_confusion

CALIBRATION_BINS = 10


def confusions(rows: pd.DataFrame, classes: list[str], answer: str = "predicted") -> np.ndarray:
    """A confusion matrix for each seed: (seeds, classes, classes)."""
    number = {name: index for index, name in enumerate(classes)}
    actual, answered = (rows[column].map(number).to_numpy() for column in ("label", answer))
    seeds = rows.seed.to_numpy()
    return np.stack(
        [
            confusion_matrix(actual[seeds == seed], answered[seeds == seed], len(classes))
            for seed in np.unique(seeds)
        ]
    )


def calibration_error(rows: pd.DataFrame, classes: list[str]) -> float:
    """The mean gap between confidence and accuracy, over equal-width bins of confidence."""
    confidence = rows[[f"p_{name}" for name in classes]].max(axis=1)
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(upper=CALIBRATION_BINS - 1)
    gaps = (confidence - (rows.label == rows.predicted)).groupby([rows.seed, bins]).sum()
    return float(gaps.abs().sum() / len(rows))


def score_split(rows: pd.DataFrame, classes: list[str], *, ordered: bool) -> dict[str, Any]:
    """The scores of one split, as the metrics file holds them."""
    counts = confusions(rows, classes)
    scores = {
        name: value.mean() for name, value in score_confusion(counts, ordered=ordered).items()
    }
    scores["calibration_error"] = calibration_error(rows, classes)
    scores["majority_accuracy"] = (rows.label == rows.majority).mean()
    by_class = {name: value.mean(0) for name, value in score_classes(counts).items()}
    support = by_class.pop("support")
    per_class = [
        {
            "class": name,
            **{score: round(float(values[index]), 4) for score, values in by_class.items()},
            "support": int(support[index]),
        }
        for index, name in enumerate(classes)
    ]
    return {name: round(float(value), 4) for name, value in scores.items()} | {
        "per_class": per_class
    }
