"""A task: what is predicted, with its losses, scores, baseline and output columns."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Task:
    """Classes with no order. A network gives a logit for each."""

    classes: list[str]
    ordered: ClassVar[bool] = False
    losses: ClassVar[tuple[str, ...]] = ("cross_entropy", "squared_error")

    def targets(self, labels: Iterable[str]) -> list[int]:
        """Labels as training and scoring take them."""
        number = {name: index for index, name in enumerate(self.classes)}
        return [number[label] for label in labels]

    def baseline(self, training_labels: pd.Series) -> str:
        """The answer of a model that sees no video."""
        return str(training_labels.mode()[0])

    def answers(self, logits: np.ndarray, temperatures: list[float]) -> pd.DataFrame:
        """`predicted` and `p_<class>` for each clip, from logits (members, clips, classes).

        The members' calibrated probabilities are averaged.
        """
        scaled = logits / np.array(temperatures)[:, None, None]
        odds = np.exp(scaled - scaled.max(-1, keepdims=True))
        shares = (odds / odds.sum(-1, keepdims=True)).mean(0)
        table = pd.DataFrame(shares.round(6), columns=[f"p_{name}" for name in self.classes])
        table.insert(0, "predicted", [self.classes[index] for index in shares.argmax(1)])
        return table

    def scores(self, actual: list[int], predicted: list[int]) -> dict[str, float]:
        """Macro scores average over the classes that occur, so recall is balanced accuracy."""
        from sklearn import metrics

        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            actual, predicted, labels=np.unique(actual), average="macro", zero_division=0
        )
        macro = {"macro_f1": f1, "macro_precision": precision, "macro_recall": recall}
        return {"accuracy": metrics.accuracy_score(actual, predicted), **macro}


class Levels(Task):
    """Classes from low to high, so that a far miss is worse than a near one."""

    ordered: ClassVar = True
    losses: ClassVar = (*Task.losses, "ordinal")

    def scores(self, actual: list[int], predicted: list[int]) -> dict[str, float]:
        from sklearn import metrics

        levels = range(len(self.classes))
        with warnings.catch_warnings(action="ignore"):  # kappa is undefined for a single level
            kappa = metrics.cohen_kappa_score(actual, predicted, labels=levels, weights="quadratic")
        mae = metrics.mean_absolute_error(actual, predicted)
        distances = {"mae": mae, "quadratic_kappa": np.nan_to_num(kappa)}
        return super().scores(actual, predicted) | distances


def task_of(classes: list[str], *, ordered: bool) -> Task:
    return Levels(classes) if ordered else Task(classes)
