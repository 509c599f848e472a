"""From what each rater said about a window to its one label, and how well the raters agree."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engagement.datasets.labelling.agreement import Level, krippendorff_alpha
from engagement.datasets.labelling.labels import label_key
from engagement.datasets.labelling.scales import Scale
from engagement.datasets.labelling.windows import Window, covers
from engagement.datasets.listing import Entry
from engagement.datasets.settings import DatasetSettings
from engagement.runtime.errors import UserError


@dataclass(frozen=True)
class Verdict:
    label: str  # "" without a consensus
    ratings: dict[str, str]  # by rater
    dropped: str = ""  # the label in drop_labels that most raters gave, if any


def decide(
    window: Window, label_of: Callable[[Entry], str], scale: Scale, dataset: DatasetSettings
) -> Verdict:
    """`label_of` reads a row's label for the target that `scale` describes."""
    said = {
        rater: _rating(labels, scale, dataset)
        for rater, rows in window.rows.items()
        if (labels := [(label_of(row), share) for row, share in rows if label_of(row)])
    }
    values = {rater: value for rater, value in said.items() if isinstance(value, float)}
    ratings = {rater: scale.label(value) for rater, value in values.items()}
    dropped = [value for value in said.values() if isinstance(value, str)]
    if len(dropped) > len(said) / 2:
        return Verdict("", ratings, dropped[0])
    label = ""
    if len(values) >= dataset.min_raters:
        label = _consensus(list(values.values()), len(said), scale, dataset)
    return Verdict(label, ratings)


def _rating(
    labels: list[tuple[str, float]], scale: Scale, dataset: DatasetSettings
) -> float | str | None:
    """One rater's value, or the dropped label that they gave, or None if they changed theirs."""
    shares: dict[float | str, float] = defaultdict(float)
    for label, share in labels:
        shares[label_key(label) if scale.drops(label) else scale.value(label)] += share
    scores = {value: share for value, share in shares.items() if isinstance(value, float)}
    if scale.is_score and covers(sum(scores.values()), dataset):
        return statistics.fmean(list(scores), list(scores.values()))
    value = max(shares, key=shares.__getitem__)
    if not covers(shares[value], dataset):
        return None
    return value if isinstance(value, float) else next(x for x, _ in labels if scale.drops(x))


def _consensus(values: list[float], raters: int, scale: Scale, dataset: DatasetSettings) -> str:
    """`raters` also counts those who saw the window and gave no usable label."""
    rule = dataset.consensus
    # The rule is chosen for the default target, and another target may be of another kind.
    if rule == "auto" or not scale.allows(rule):
        rule = "mean" if scale.is_score else "majority"
    if rule in ("mean", "median"):
        value = statistics.fmean(values) if rule == "mean" else statistics.median(values)
        is_tied = not scale.is_score and value % 1 == 0.5
        return "" if is_tied or len(values) < raters / 2 else scale.label(value)
    label, votes = Counter(map(scale.label, values)).most_common(1)[0]
    return label if (votes == raters if rule == "unanimous" else votes > raters / 2) else ""


def check_rule(scale: Scale, dataset: DatasetSettings) -> None:
    if dataset.consensus != "auto" and not scale.allows(dataset.consensus):
        raise UserError(
            f"dataset.consensus is {dataset.consensus}, but "
            + (
                "the labels have no order. Give dataset.label_order, or use majority."
                if scale.classes
                else "continuous scores are seldom equal. Use mean or median."
            )
        )


def agreement(verdicts: list[Verdict], scale: Scale) -> tuple[int, float | None, Level]:
    """The number of raters, and Krippendorff's alpha with its level."""
    raters = sorted({rater for verdict in verdicts for rater in verdict.ratings})
    places = {rater: place for place, rater in enumerate(raters)}
    rated = [verdict.ratings for verdict in verdicts if len(verdict.ratings) > 1]
    table = np.full((len(raters), len(rated)), np.nan)
    for unit, ratings in enumerate(rated):
        for rater, label in ratings.items():
            table[places[rater], unit] = scale.classes.index(label) if scale.classes else label
    level: Level = "interval" if not scale.classes else "ordinal" if scale.ordered else "nominal"
    return len(raters) * any(raters), krippendorff_alpha(table, level), level
