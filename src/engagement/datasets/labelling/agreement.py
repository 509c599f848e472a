"""How well raters agree."""

from typing import Literal

import numpy as np

Level = Literal["nominal", "ordinal", "interval"]


def krippendorff_alpha(ratings: np.ndarray, level: Level) -> float | None:
    """Alpha for an array (raters, units) with NaN where a rating is missing.

    It is None when no unit has two ratings, or when all the ratings of such units are equal.
    """
    given = ~np.isnan(ratings)
    pairable = given.sum(axis=0) >= 2
    given = given[:, pairable]
    values, units = ratings[:, pairable][given].astype(float), np.nonzero(given)[1]
    if not values.size or values.min() == values.max():
        return None
    if level != "interval":
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        # The ordinal distance is the interval distance between mean ranks.
        values = codes if level == "nominal" else (counts.cumsum() - counts / 2)[codes]
    disagreement = _unequal_pairs if level == "nominal" else _squared_differences
    observed = (disagreement(values, units) / (np.bincount(units) - 1)).sum()
    expected = disagreement(values, np.zeros_like(units))[0] / (values.size - 1)
    return float(1 - observed / expected)


def _unequal_pairs(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group, the number of ordered pairs of its codes that differ."""
    kinds = codes.max() + 1
    cells, counts = np.unique(groups * kinds + codes, return_counts=True)
    return np.bincount(groups) ** 2 - np.bincount(cells // kinds, counts**2)


def _squared_differences(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group, the sum over its ordered pairs, which follows from its variance."""
    sizes = np.bincount(groups)
    means = np.bincount(groups, values) / sizes
    return 2 * sizes * np.bincount(groups, (values - means[groups]) ** 2)
