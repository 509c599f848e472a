"""Bringing a model's classes and another dataset's labels onto one scale."""

from collections.abc import Mapping
from itertools import groupby

import pandas as pd

from engagement.datasets.labelling.labels import label_key
from engagement.datasets.names import some
from engagement.models.task import Task, task_of
from engagement.runtime.errors import UserError


def merge_classes(task: Task, merge: Mapping[str, str]) -> tuple[Task, dict[str, str]]:
    """The task that is scored, and its class for each class of the model."""
    given = _by_key(merge, task.classes, "--merge", "the model's classes")
    names = {old: given.get(label_key(old), old) for old in task.classes}
    classes = list(dict.fromkeys(names.values()))
    if merge and (len(classes) < 2 or "" in classes):
        raise UserError("--merge must leave two or more classes, each with a name. Correct it.")
    # Joining levels that are not neighbours leaves no order.
    keeps_order = len(list(groupby(names.values()))) == len(classes)
    return task_of(classes, ordered=task.ordered and keeps_order), names


def map_labels(
    found: list[str], mapping: Mapping[str, str], renamed: Mapping[str, str]
) -> dict[str, str]:
    """The scored class for each label in `found`.

    A label that `mapping` lacks must be spelled like a class, before or after `renamed` applies.
    """
    classes = list(dict.fromkeys(renamed.values()))
    known = {
        label_key(old): new for old, new in [*renamed.items(), *zip(classes, classes, strict=True)]
    }
    given = _by_key(mapping, found, "--map", "the dataset's labels")
    if wrong := [name for name in given.values() if label_key(name) not in known]:
        raise UserError(
            f"--map leads to {some(wrong)}, but the classes are {some(classes, 30)}. "
            "Choose one of those."
        )
    wanted = {label: given.get(label_key(label), label) for label in found}
    if unknown := [label for label, name in wanted.items() if label_key(name) not in known]:
        raise UserError(
            f"The dataset has the labels {some(unknown)}, but the model's classes are "
            f"{some(classes, 30)}. Give each a class, as in --map '{unknown[0]}={classes[0]}', or "
            f"leave its clips out with --map '{unknown[0]}='. --merge joins classes of the model."
        )
    return {label: known[label_key(name)] for label, name in wanted.items()}


def combine_answers(answers: pd.DataFrame, renamed: Mapping[str, str]) -> pd.DataFrame:
    """By clip ID: the mean of the members' answers, as in `predict`, with joined classes summed."""
    by_clip = answers.groupby("clip_id")
    if not renamed:
        return by_clip[["predicted"]].mean().round(6)
    shares = by_clip[[f"p_{old}" for old in renamed]].mean().set_axis(list(renamed), axis=1)
    joined = shares.T.groupby(dict(renamed), sort=False).sum().T
    return joined.idxmax(axis=1).to_frame("predicted").join(joined.round(6).add_prefix("p_"))


def _by_key(given: Mapping[str, str], names: list[str], option: str, what: str) -> dict[str, str]:
    if unknown := [old for old in given if label_key(old) not in map(label_key, names)]:
        raise UserError(
            f"{option} names {some(unknown)}, but {what} are "
            f"{some(names, 30) or 'none, since this is a continuous score'}. Correct it."
        )
    return {label_key(old): new for old, new in given.items()}
