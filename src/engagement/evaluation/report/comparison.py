"""Test scores with 95% intervals. Clips of one person are alike, so people are resampled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

RESAMPLES = 2000
MAX_ROUNDS = 10
# Fewer people give too few distinct resamples for the tails of an interval to mean anything.
MIN_SUBJECTS = 5
MAJORITY, MEAN = "majority class", "training mean"


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: np.ndarray | None  # (RESAMPLES,), or None with too few subjects

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.resampled is None:
            return None
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return float(low), float(high)

    def __sub__(self, other: Estimate) -> Estimate:
        """A paired difference: both sides were scored on the same resampled people."""
        if self.resampled is None or other.resampled is None:
            return Estimate(self.value - other.value, None)
        return Estimate(self.value - other.value, self.resampled - other.resampled)


@dataclass(frozen=True)
class Comparison:
    subjects: list[str]
    # By model, the baseline first, and then by score.
    scores: dict[str, dict[str, Estimate]]
    # Each is (subjects,).
    by_subject: dict[str, dict[str, np.ndarray]]
    # Each is (classes, classes), the mean over seeds. A continuous score has none.
    confusion: dict[str, np.ndarray]
    # Empty when there are intervals.
    why_no_intervals: str

    def differences(
        self, score: str, apart: Collection[str] = ()
    ) -> dict[tuple[str, str], Estimate]:
        """For each pair of models not `apart`, the later one's score minus the earlier one's."""
        return {
            (later, earlier): self.scores[later][score] - self.scores[earlier][score]
            for earlier, later in combinations(
                [name for name in self.scores if name not in apart], 2
            )
        }


def compare(tests: Mapping[str, pd.DataFrame], classes: list[str], *, ordered: bool) -> Comparison:
    """Compare models by their predictions for the same test clips. A score has no classes."""
    first = next(iter(tests.values()))
    subjects = sorted(set(first.subject))
    counts = {MAJORITY if classes else MEAN: _by_subject(first, classes, "majority")}
    counts |= {name: _by_subject(rows, classes, "predicted") for name, rows in tests.items()}
    draws = _resample(counts[MAJORITY][:, 0].sum(-1) if classes else np.ones((len(subjects), 1)))
    why_no_intervals = _why_no_intervals(subjects, len(draws))

    def scores_of(confusion: np.ndarray) -> dict[str, np.ndarray]:
        """From what `_by_subject` gives, averaged over the seeds."""
        scores = (
            _score_confusions(confusion, ordered=ordered) if classes else _score_sums(confusion)
        )
        return {name: values.mean(-1) for name, values in scores.items()}

    def estimates(confusion: np.ndarray) -> dict[str, Estimate]:
        resampled = {} if why_no_intervals else scores_of(np.tensordot(draws, confusion, 1))
        observed = scores_of(confusion.sum(0))
        return {name: Estimate(float(observed[name]), resampled.get(name)) for name in observed}

    return Comparison(
        subjects=subjects,
        scores={name: estimates(confusion) for name, confusion in counts.items()},
        by_subject={name: scores_of(confusion) for name, confusion in counts.items()},
        confusion={name: confusion.sum(0).mean(0) for name, confusion in counts.items() if classes},
        why_no_intervals=why_no_intervals,
    )


def estimate_mean(values: pd.Series, subjects: pd.Series) -> Estimate:
    """The mean of a value for each clip."""
    totals = values.groupby(subjects).agg(["sum", "count"])
    draws = _resample(np.ones((len(totals), 1)))
    if _why_no_intervals(list(totals.index), len(draws)):
        return Estimate(float(values.mean()), None)
    sums, counts = (draws @ totals.to_numpy(float)).T
    return Estimate(float(values.mean()), sums / counts)


def _resample(support: np.ndarray) -> np.ndarray:
    """How often each subject is drawn, (resamples, subjects), given their clips in each class.

    A draw that loses a class is passed over: its macro scores would be of an easier task.
    """
    subjects, random = len(support), np.random.default_rng(0)
    has_class = support[:, support.any(0)].astype(float)
    kept = np.empty((0, subjects))
    for _ in range(MAX_ROUNDS):
        if len(kept) < RESAMPLES:
            draws = random.multinomial(subjects, np.full(subjects, 1 / subjects), RESAMPLES)
            kept = np.concatenate([kept, draws[(draws @ has_class).all(1)]])
    return kept[:RESAMPLES]


def _why_no_intervals(subjects: list[str], resamples: int) -> str:
    if subjects == [""]:
        return "No intervals: the dataset does not say who is in each clip."
    if len(subjects) < MIN_SUBJECTS:
        return f"No intervals: they need {MIN_SUBJECTS} test subjects, not {len(subjects)}."
    if resamples < RESAMPLES:
        return "No intervals: too many classes rest on one or two test subjects."
    return ""


def _by_subject(rows: pd.DataFrame, classes: list[str], answer: str) -> np.ndarray:
    """(subjects, seeds, classes, classes), by sorted subject. A score has sums in their place."""
    axes = [pd.Categorical(rows[name]) for name in ("subject", "seed")]
    if not classes:
        actual, given = rows.label.astype(float), rows[answer].astype(float)
        terms = (
            actual * 0 + 1,
            abs(actual - given),
            (actual - given) ** 2,
            actual,
            given,
            actual * given,
        )
        sums = np.zeros([*(len(axis.categories) for axis in axes), len(terms)])
        np.add.at(sums, tuple(axis.codes for axis in axes), np.column_stack(terms))
        return sums
    axes += [pd.Categorical(rows[name], classes) for name in ("label", answer)]
    counts = np.zeros([len(axis.categories) for axis in axes], int)
    np.add.at(counts, tuple(axis.codes for axis in axes), 1)
    return counts


def _score_sums(sums: np.ndarray) -> dict[str, np.ndarray]:
    """`Score.scores` for many sets of clips at once, from their sums (..., 6)."""
    _, mae, mse, actual, given, product = np.moveaxis(sums / sums[..., :1], -1, 0)
    covariance = product - actual * given
    return {
        "mae": mae,
        "mse": mse,
        "concordance": 2 * covariance / (mse + 2 * covariance).clip(min=1e-12),
    }


def _score_confusions(confusion: np.ndarray, *, ordered: bool) -> dict[str, np.ndarray]:
    """`Task.scores` for counts (..., classes, classes) at once, which scikit-learn cannot do."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    support, predicted = confusion.sum(-1), confusion.sum(-2)
    total, occurring = support.sum(-1), (support > 0).sum(-1)
    scores = {
        "accuracy": hits.sum(-1) / total,
        "macro_f1": (2 * hits / (support + predicted).clip(min=1)).sum(-1) / occurring,
        "macro_recall": (hits / support.clip(min=1)).sum(-1) / occurring,
    }
    if ordered:
        levels = np.arange(confusion.shape[-1])
        distance = np.abs(levels[:, None] - levels)
        by_chance = support[..., None] * predicted[..., None, :]
        expected = (by_chance * distance**2).sum((-2, -1)) / total
        observed = (confusion * distance**2).sum((-2, -1))
        scores["mae"] = (confusion * distance).sum((-2, -1)) / total
        scores["quadratic_kappa"] = (expected - observed) / expected.clip(min=1e-9)
    return scores
