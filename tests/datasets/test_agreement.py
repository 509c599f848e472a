from itertools import permutations

import numpy as np
import pytest

from engagement.datasets.labelling.agreement import krippendorff_alpha

N = np.nan
LEVELS = ("nominal", "ordinal", "interval")
# From Krippendorff, "Computing Krippendorff's Alpha-Reliability", 2011.
PUBLISHED = np.array(
    [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, N, N, N],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, N, 3],
        [N, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, N],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, N],
    ]
)


def by_definition(ratings, level):
    units = [unit[~np.isnan(unit)] for unit in ratings.T if (~np.isnan(unit)).sum() > 1]
    values = np.concatenate(units)

    def distance(a, b):
        if level == "ordinal":
            between = ((min(a, b) <= values) & (values <= max(a, b))).sum()
            return (between - ((values == a).sum() + (values == b).sum()) / 2) ** 2
        return a != b if level == "nominal" else (a - b) ** 2

    def disagreement(group):
        return sum(distance(a, b) for a, b in permutations(group, 2)) / (len(group) - 1)

    return 1 - sum(map(disagreement, units)) / disagreement(values)


def test_the_published_example():
    alphas = [krippendorff_alpha(PUBLISHED, level) for level in LEVELS]
    assert alphas == pytest.approx([0.743, 0.815, 0.849], abs=5e-4)


@pytest.mark.parametrize("level", LEVELS)
def test_random_ratings_follow_the_definition(level):
    random = np.random.default_rng(0)
    for _ in range(20):
        ratings = random.choice([-2, 0, 0.5, 7, N], (random.integers(2, 5), 10))
        alpha = pytest.approx(by_definition(ratings, level))
        assert krippendorff_alpha(ratings, level) == alpha
        assert krippendorff_alpha(1e9 - 3 * ratings[::-1, ::-1], level) == alpha


@pytest.mark.parametrize("ratings", [[[1, 2]], [[1, N], [N, 2]], [[0.1, 5], [0.1, N]], [[], []]])
@pytest.mark.parametrize("level", LEVELS)
def test_alpha_is_undefined_without_pairs_or_variation(ratings, level):
    assert krippendorff_alpha(np.array(ratings, float), level) is None


def test_many_distinct_scores_need_no_table_of_pairs():
    random = np.random.default_rng(0)
    ratings = random.normal(size=100_000) + random.normal(size=(3, 100_000))
    assert krippendorff_alpha(ratings, "interval") == pytest.approx(0.5, abs=0.01)
