"""A task: what is predicted, with its losses, scores, baseline and output columns."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Task:
    """Classes with no order. A network gives a logit for each."""

    classes: list[str]
    ordered: ClassVar[bool] = False
    losses: ClassVar[dict[str, str]] = {
        "cross_entropy": "cross_entropy",
        "squared_error": "squared_error",
    }
    """The loss that is used for each one that params.yaml may name."""

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def targets(self, labels: Iterable[Any]) -> list[Any]:
        """Labels as training and scoring take them."""
        number = {name: index for index, name in enumerate(self.classes)}
        return [number[label] for label in labels]

    def baseline(self, training_labels: pd.Series) -> str | float:
        """The answer of a model that sees no video."""
        return str(training_labels.mode()[0])

    def answers(self, outputs: np.ndarray) -> pd.DataFrame:
        """`predicted` and `p_<class>` for each clip, from calibrated (members, clips, outputs).

        The members' probabilities are averaged.
        """
        odds = np.exp(outputs.astype(float) - outputs.max(-1, keepdims=True))
        shares = (odds / odds.sum(-1, keepdims=True)).mean(0)
        table = pd.DataFrame(shares.round(6), columns=[f"p_{name}" for name in self.classes])
        table.insert(0, "predicted", [self.classes[index] for index in shares.argmax(1)])
        return table

    def explained(self, predicted: Any) -> int:
        """The output whose reasons explain this answer."""
        return self.classes.index(predicted)

    def scores(self, actual: Sequence[Any], predicted: Sequence[Any]) -> dict[str, float]:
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
    losses: ClassVar = Task.losses | {"ordinal": "ordinal"}

    def scores(self, actual: Sequence[Any], predicted: Sequence[Any]) -> dict[str, float]:
        from sklearn import metrics

        levels = range(len(self.classes))
        with warnings.catch_warnings(action="ignore"):  # kappa is undefined for a single level
            kappa = metrics.cohen_kappa_score(actual, predicted, labels=levels, weights="quadratic")
        mae = metrics.mean_absolute_error(actual, predicted)
        distances = {"mae": mae, "quadratic_kappa": np.nan_to_num(kappa)}
        return super().scores(actual, predicted) | distances


class Score(Task):
    """A continuous score, which has no classes. A network gives one number."""

    ordered: ClassVar = True
    losses: ClassVar = dict.fromkeys(Task.losses, "regression")

    @property
    def outputs(self) -> int:
        return 1

    def targets(self, labels: Iterable[Any]) -> list[Any]:
        return list(map(float, labels))

    def baseline(self, training_labels: pd.Series) -> str | float:
        return float(np.mean(self.targets(training_labels)))

    def answers(self, outputs: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"predicted": outputs.astype(float).mean(0)[:, 0].round(6)})

    def explained(self, predicted: Any) -> int:
        return 0

    def scores(self, actual: Sequence[Any], predicted: Sequence[Any]) -> dict[str, float]:
        """Concordance is Lin's: correlation, lowered by any difference in mean or spread."""
        from sklearn import metrics

        mse = metrics.mean_squared_error(actual, predicted)
        by_chance = np.var(actual) + np.var(predicted) + (np.mean(actual) - np.mean(predicted)) ** 2
        concordance = 1 - mse / by_chance if by_chance else 0.0
        return {
            "mae": metrics.mean_absolute_error(actual, predicted),
            "mse": mse,
            "concordance": concordance,
        }


def task_of(classes: list[str], *, ordered: bool) -> Task:
    """A continuous score has no classes."""
    return (Score if not classes else Levels if ordered else Task)(classes)
