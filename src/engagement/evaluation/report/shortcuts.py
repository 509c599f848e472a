"""Shortcut checks: how well the labels can be told from something that should not matter."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engagement.datasets.names import natural_key
from engagement.evaluation.report.comparison import Estimate, compare

SHUFFLES = 2000
# Lower than the usual 0.05, since a report makes about five checks.
MAX_P_VALUE = 0.005
FOLDS_WITHIN = 5


@dataclass(frozen=True)
class Shortcut:
    trait: str  # in words
    scores: dict[str, Estimate]
    judged_by: str  # the one of `scores` that is set against chance
    chance: float
    p_value: float

    @property
    def value(self) -> float:
        return self.scores[self.judged_by].value

    @property
    def is_flagged(self) -> bool:
        """The p-value takes clips to be independent, so resampling people must agree, if it can."""
        interval = self.scores[self.judged_by].interval
        return self.p_value <= MAX_P_VALUE and (not interval or interval[0] > self.chance)


@dataclass(frozen=True)
class Shortcuts:
    checks: list[Shortcut]
    constant: list[str]  # the traits that are the same in every clip


def check_shortcuts(
    traits: Mapping[str, pd.Series],
    folds: pd.DataFrame,
    tests: pd.DataFrame,
    classes: list[str],
    *,
    ordered: bool,
) -> Shortcuts:
    """Fit a model to each trait alone, and score it as the real models are.

    A trait has a number for each clip ID. `folds` has fold, clip_id, split and label, and `tests`
    is one model's test predictions.
    """
    known = {name: values[folds.clip_id.unique()] for name, values in traits.items()}
    known = {name: values for name, values in known.items() if values.notna().all()}
    constant = [name for name, values in known.items() if values.nunique() == 1]
    varying = {name: values for name, values in known.items() if name not in constant}
    if not varying or (folds.split == "test").all():
        return Shortcuts([], constant)
    rows = folds.loc[folds.split == "test", ["fold", "clip_id"]].merge(
        tests.drop_duplicates("clip_id")[["clip_id", "subject", "label", "majority"]]
    )
    answers = {
        name: rows.assign(seed=0, predicted=rows.clip_id.map(_predict(values, folds, classes)))
        for name, values in varying.items()
    }
    scores = compare(answers, classes, ordered=ordered).scores
    observed, shuffled = _shuffled_scores(
        rows, [own.predicted for own in answers.values()], classes
    )
    p_values = (1 + (shuffled >= observed - 1e-9).sum(0)) / (1 + SHUFFLES)
    # Each fold's test labels train the other folds, so shuffling alone overrates a lucky pattern.
    labels = folds.drop_duplicates("clip_id").set_index("clip_id").label
    p_values = np.maximum(p_values, [_f_test(own, labels, classes) for own in varying.values()])
    judged_by = "macro_recall" if classes else "concordance"
    checks = [
        Shortcut(name, scores[name], judged_by, float(chance), float(p_value))
        for name, chance, p_value in zip(answers, shuffled.mean(0), p_values, strict=True)
    ]
    return Shortcuts(checks, constant)


def folds_within(clips: pd.DataFrame, sources: pd.Series) -> pd.DataFrame:
    """Folds for a dataset that trains no model: by subject, or else by each clip's source."""
    groups = clips.subject if clips.subject.nunique() > 1 else sources
    names = sorted(set(groups), key=natural_key)
    parts = groups.map({name: place % FOLDS_WITHIN for place, name in enumerate(names)})
    return pd.concat(
        (
            clips[["clip_id", "subject", "label"]].assign(
                fold=fold, split=np.where(parts == fold, "test", "train")
            )
            for fold in sorted(set(parts))
        ),
        ignore_index=True,
    )


def _ranked(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """(values, 2): each one's rank from -1 to 1, which no outlier can swamp, and its square.

    With the square, a label may go with the middle of the range or with both ends.
    """
    known = np.sort(among)
    ranks = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
    return np.asarray((ranks / len(known) - 1)[:, None] ** [1, 2])


def _f_test(trait: pd.Series, labels: pd.Series, classes: list[str]) -> float:
    """The p-value for a link between the trait and the label, over all clips."""
    from sklearn.feature_selection import f_classif, f_regression

    inputs = _ranked(values := trait[labels.index].to_numpy(), among=values)
    with warnings.catch_warnings(action="ignore"):  # the square can be the same for every clip
        _, p_values = (
            f_classif(inputs, labels) if classes else f_regression(inputs, labels.astype(float))
        )
    return min(1.0, 2 * float(np.nan_to_num(p_values, nan=1).min()))


def _predict(trait: pd.Series, folds: pd.DataFrame, classes: list[str]) -> pd.Series:
    """By clip ID, the answer for each fold's test clips. Validation clips train too."""
    from sklearn.linear_model import LogisticRegression, Ridge

    answers = []
    for _, rows in folds.groupby("fold"):
        is_test, values = (rows.split == "test").to_numpy(), trait[rows.clip_id].to_numpy()
        inputs = _ranked(values, among=values[~is_test])
        inputs /= inputs[~is_test].std(0).clip(min=1e-3)
        labels = rows.label[~is_test].astype(str if classes else float).to_numpy()
        if len(set(labels)) == 1:
            predicted = labels[0]
        else:
            # Balanced, or it would learn to answer the commonest class whatever the trait says.
            fit = LogisticRegression(class_weight="balanced", max_iter=300) if classes else Ridge()
            predicted = fit.fit(inputs[~is_test], labels).predict(inputs[is_test])
        answers.append(pd.Series(predicted, rows.clip_id[is_test]))
    return pd.concat(answers)


def _shuffled_scores(
    rows: pd.DataFrame, answers: list[pd.Series], classes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Balanced accuracy or concordance, (checks,), and with shuffled labels, (SHUFFLES, checks).

    Labels are shuffled within each fold, since folds differ in their labels and in their answers.
    """
    if classes:
        labels, *given = (pd.Categorical(own, classes).codes for own in (rows.label, *answers))
        support, predicted = np.bincount(labels), np.array(given)
        credit = 1 / (support.clip(min=1) * np.count_nonzero(support))

        def score(order: np.ndarray) -> np.ndarray:
            return np.asarray((predicted == labels[order]) @ credit[labels[order]])
    else:
        labels, predicted = rows.label.astype(float).to_numpy(), np.array(answers, float)
        spread = labels.var() + predicted.var(1) + (labels.mean() - predicted.mean(1)) ** 2

        def score(order: np.ndarray) -> np.ndarray:
            covariance = predicted @ (labels[order] - labels.mean()) / len(labels)
            return np.asarray(2 * covariance / spread.clip(min=1e-12))

    random, order = np.random.default_rng(0), np.arange(len(rows))
    observed, shuffled, places = score(order), [], list(rows.groupby("fold").indices.values())
    for _ in range(SHUFFLES):
        for own in places:
            order[own] = random.permutation(own)
        shuffled.append(score(order))
    return observed, np.array(shuffled)
