"""A target's scale: classes, a continuous score, or a score that is put into levels."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from engagement.datasets.labelling.labels import Classes, as_number, find_classes, label_key
from engagement.datasets.listing import Entry
from engagement.datasets.names import some
from engagement.datasets.settings import LabelSettings
from engagement.runtime.errors import UserError

# Past this many, different numbers are taken for scores, and classes of a clip or two for names.
MOST_LEVELS = 12
MOST_CLASS_CODES = 20  # whole numbers without gaps


@dataclass(frozen=True)
class Scale:
    """A label's value is its score or, for classes, the place of its class."""

    classes: list[str]  # empty for a continuous score
    ordered: bool
    settings: LabelSettings
    spellings: Classes | None = None  # None for a score

    @property
    def is_score(self) -> bool:
        return self.spellings is None

    def allows(self, consensus: str) -> bool:
        return self.ordered if consensus in ("mean", "median") else bool(self.classes)

    def drops(self, label: str) -> bool:
        return is_dropped(label, self.settings)

    def value(self, label: str) -> float:
        if self.spellings:
            return float(self.classes.index(self.spellings.of(label)))
        return float(label_key(label))

    def label(self, value: float) -> str:
        if self.spellings:
            return self.classes[round(value)]
        if self.classes:
            bounds = sorted(self.settings.score_levels.values())
            # Float error in a mean must not move a score that lies on a bound.
            return self.classes[bisect_right(bounds[1:], round(value, 9))]
        return np.format_float_positional(round(value, 9) + 0.0, trim="-")


def find_scale(rows: list[Entry], settings: LabelSettings, levels: list[str], key: str) -> Scale:
    """From the labels of `rows`. `key` is where `settings` stand in params.yaml."""
    rows = [row for row in rows if row.label and not is_dropped(row.label, settings)]
    if not (settings.continuous or settings.score_levels):
        classes = find_classes(rows, settings, levels, key)
        if settings.continuous is None and not settings.label_order:
            _check_not_scores(rows, classes.names, key)
        return Scale(classes.names, classes.ordered, settings, classes)
    bounds = settings.score_levels
    lowest = min(bounds.values(), default=-np.inf)
    for row in rows:
        score = as_number(row.label)
        if score is None or not np.isfinite(score):
            raise UserError(
                f"{row.source}: the score {row.label!r} is not a number. Correct it, or add it to "
                f"{key}.drop_labels."
            )
        if score < lowest:
            raise UserError(
                f"{row.source}: the score {row.label} is below the lowest level, which starts at "
                f"{lowest:g}. Correct it, or {key}.score_levels."
            )
    return Scale(sorted(bounds, key=bounds.__getitem__), True, settings)


def check_variety(labels: list[str], scale: Scale) -> None:
    """The usable clips' labels must differ, and classes must have several clips each."""
    if len(names := sorted(set(labels))) < 2:
        raise UserError(
            f"The usable clips have fewer than two {'scores' if scale.is_score else 'classes'}: "
            f"{some(names) or 'none'}. Check the label column, dataset.drop_labels and "
            "dataset.merge_labels."
        )
    if scale.classes and len(names) > max(MOST_LEVELS, len(labels) / 3):
        raise UserError(
            f"{len(labels):,} clips have {len(names):,} different labels ({some(names, 5)}), too "
            "many to be classes. Check the label column. For scores, set dataset.continuous to "
            "true, or put them into levels with dataset.score_levels."
        )


def is_dropped(label: str, settings: LabelSettings) -> bool:
    return label_key(label) in map(label_key, settings.drop_labels)


def _check_not_scores(rows: list[Entry], names: list[str], key: str) -> None:
    numbers = sorted(number for name in names if (number := as_number(name)) is not None)
    are_codes = len(numbers) <= MOST_CLASS_CODES and set(np.diff(numbers)) == {1}
    if len(numbers) > MOST_LEVELS and not are_codes:
        raise UserError(
            f"{rows[0].table or rows[0].source}: there are {len(numbers):,} different labels from "
            f"{numbers[0]:g} to {numbers[-1]:g}, which look like scores. Set {key}.continuous to "
            f"true to predict the score, or give each level's lowest score in {key}.score_levels, "
            f"such as {{low: {numbers[0]:g}, high: {numbers[len(numbers) // 2]:g}}}. If they are "
            f"classes, set {key}.continuous to false."
        )
