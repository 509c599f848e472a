"""A few of a dataset's people for a first run, each in the splits that the full run gives them."""

from collections import defaultdict
from collections.abc import Iterable

from engagement.datasets.settings import SplitSettings
from engagement.datasets.splits import Assignment, in_order
from engagement.runtime.errors import UserError


def choose_subset(
    paths: Iterable[str], groups: dict[str, str], folds: list[Assignment], size: int | None
) -> set[str]:
    """Those of the paths that belong to `size` groups, or all of them without a size.

    Each split gives its share of the groups, and at least one. A larger subset holds a smaller.
    """
    paths = set(paths)
    if size is None:
        return paths
    alike = defaultdict(set)
    for path in paths:
        alike[tuple(fold[path] for fold in folds)].add(groups[path])
    if size < len(alike):
        raise UserError(
            f"dataset.subset is {size}, but it takes {len(alike)} to fill every split. Raise it."
        )
    ranked = sorted(
        (place / len(names), splits, name)
        for splits, names in alike.items()
        for place, name in enumerate(in_order(names, SplitSettings()))
    )
    chosen = {name for *_, name in ranked[:size]}
    return {path for path in paths if groups[path] in chosen}


def describe_subset(clips: int, of_clips: int) -> str:
    return (
        f"SUBSET: dataset.subset keeps {clips:,} of {of_clips:,} clips, so these are not the "
        "dataset's scores. Set it to null for the full run."
    )
