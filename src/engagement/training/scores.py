"""Scores from confusion matrices, shared by model selection and evaluation."""

import numpy as np


def confusion_matrix(actual: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts (classes, classes): a row per actual class, a column per predicted class."""
    return np.bincount(actual * classes + predicted, minlength=classes**2).reshape(classes, classes)


def score_classes(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall, F1 and support, each (..., classes), from (..., classes, classes)."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    support, predicted = confusion.sum(-1), confusion.sum(-2)
    return {
        "precision": _ratio(hits, predicted),
        "recall": _ratio(hits, support),
        "f1": _ratio(2 * hits, support + predicted),
        "support": support,
    }


def score_confusion(confusion: np.ndarray, *, ordered: bool = False) -> dict[str, np.ndarray]:
    """Overall scores, each (...), from (..., classes, classes).

    Macro scores average over the classes that occur, so macro recall is balanced accuracy.
    """
    per_class = score_classes(confusion)
    support = per_class["support"]
    total = support.sum(-1)
    scores = {"accuracy": np.trace(confusion, axis1=-2, axis2=-1) / total}
    for name in ("f1", "precision", "recall"):
        scores[f"macro_{name}"] = per_class[name].sum(-1) / (support > 0).sum(-1)
    if ordered:
        levels = np.arange(confusion.shape[-1])
        distance = np.abs(levels[:, None] - levels)
        by_chance = support[..., None] * confusion.sum(-2)[..., None, :]
        expected = (by_chance * distance**2).sum((-2, -1)) / total
        observed = (confusion * distance**2).sum((-2, -1))
        scores["mae"] = (confusion * distance).sum((-2, -1)) / total
        scores["quadratic_kappa"] = _ratio(expected - observed, expected)
    return scores


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Zero where the denominator is."""
    zeros = np.zeros(np.shape(numerator))
    ratio: np.ndarray = np.divide(numerator, denominator, out=zeros, where=denominator > 0)
    return ratio
