"""Dividing groups of clips, normally subjects, into train, validation and test.

Only the groups' names decide, so labels, row order and further clips of a group move nobody.
"""

import hashlib
from collections.abc import Iterable

from engagement.datasets.names import id_key, natural_key
from engagement.datasets.settings import SplitSettings
from engagement.runtime.errors import UserError

Assignment = dict[str, str]  # the split of each group, or of each clip


def cross_validate(groups: Iterable[str], settings: SplitSettings) -> list[Assignment]:
    """Fold i tests on part i of the groups, validates on the next part and trains on the rest."""
    names, count = in_order(groups, settings), settings.folds
    if len(names) < count:
        raise UserError(
            f"splits.folds is {count}, but there are only {len(names)} subjects or clips to "
            "divide, so a split would be empty. Lower it."
        )
    parts = {name: place * count // len(names) for place, name in enumerate(names)}
    return [
        {
            name: {fold: "test", (fold + 1) % count: "validation"}.get(part, "train")
            for name, part in parts.items()
        }
        for fold in range(count)
    ]


def carve(groups: Iterable[str], wanted: list[str], settings: SplitSettings) -> Assignment:
    """Gives each wanted split its share of the groups, and the rest to train."""
    names = in_order(groups, settings)
    total = len(names)
    if wanted and total <= len(wanted):
        raise UserError(
            f"Making a {' and a '.join(wanted)} split takes at least {len(wanted) + 1} subjects or "
            f"clips, but there are {total}, so a split would be empty. Add more, or give each "
            "clip's split in the label table."
        )
    fold: Assignment = {}
    for still_to_come, split in reversed(list(enumerate(wanted))):
        size = min(max(1, round(total * getattr(settings, split))), len(names) - still_to_come - 1)
        fold |= dict.fromkeys(names[-size:], split)
        del names[-size:]
    return fold | dict.fromkeys(names, "train")


def in_order(groups: Iterable[str], settings: SplitSettings) -> list[str]:
    names = sorted(set(groups), key=natural_key)
    if settings.shuffle:
        # Unlike a permutation, a hash keeps the others' order when a subject is added.
        names.sort(
            key=lambda name: hashlib.sha256(f"{settings.seed} {id_key(name)}".encode()).digest()
        )
    return names
