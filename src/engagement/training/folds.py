"""Who trains, validates and tests in each fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from engagement.augmentation.recipe import Copy
from engagement.storage.store import Clip
from engagement.training.examples import Examples


@dataclass(frozen=True)
class Fold:
    """All that training may see. The test clips are not in it."""

    number: int
    train: Examples
    validation: Examples


def examples_of(rows: pd.DataFrame, classes: list[str]) -> Examples:
    """From a table with clip_id, label and subject."""
    labels = [classes.index(label) for label in rows.label]
    return Examples([Clip(clip_id) for clip_id in rows.clip_id], labels, list(rows.subject))


def make_folds(table: pd.DataFrame, classes: list[str], copies: Sequence[Copy]) -> list[Fold]:
    """`table` has a row per fold and clip. A copy is used only where its source trains."""
    folds = []
    for number, rows in table.groupby("fold"):
        train = examples_of(rows[rows.split == "train"], classes)
        place = {clip.clip_id: index for index, clip in enumerate(train.clips)}
        usable = [copy for copy in copies if number in copy.folds and copy.clip_id in place]
        train += Examples(
            [Clip(copy.clip_id, copy.recipe.kind) for copy in usable],
            [train.labels[place[copy.clip_id]] for copy in usable],
            [train.subjects[place[copy.clip_id]] for copy in usable],
        )
        validation = examples_of(rows[rows.split == "validation"], classes)
        folds.append(Fold(int(number), train, validation))
    return folds
