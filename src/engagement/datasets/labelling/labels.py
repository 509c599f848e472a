"""From labels as they are written to classes: spelling, dropping, merging and order."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby

from engagement.datasets.listing import Entry
from engagement.datasets.names import comparable, natural_key, some, usual_spellings
from engagement.datasets.settings import LabelSettings
from engagement.runtime.errors import UserError


@dataclass(frozen=True)
class Classes:
    names: list[str]
    ordered: bool
    by_key: dict[str, str]

    def of(self, label: str) -> str:
        return self.by_key[label_key(label)]


@lru_cache(maxsize=2**16)
def label_key(label: str) -> str:
    """The same for every spelling of a label: "2", "2.0" and "2,0", or "Low" and "low."."""
    number = as_number(label)
    return comparable(label).removesuffix(".") if number is None else f"{number:.12g}"


def find_classes(
    clips: list[Entry], dataset: LabelSettings, levels: list[str], under: str
) -> Classes:
    """The classes of the clips that are kept. `levels` are those that the format declares.

    `under` is where the settings stand in params.yaml.
    """
    dropped = set(map(label_key, dataset.drop_labels))
    members = [(member, name) for name, group in dataset.merge_labels.items() for member in group]
    _check_distinct(f"{under}.label_order", dataset.label_order)
    _check_distinct(f"{under}.merge_labels", [member for member, _ in members])
    merged = {label_key(member): name for member, name in members}
    order = dataset.label_order or levels

    spellings = usual_spellings((clip.label for clip in clips), label_key)
    spellings = {
        key: key if as_number(key) is not None else name for key, name in spellings.items()
    }
    # A declared level stays a class even without clips, so that the scale keeps its steps.
    merged_keys = set(map(label_key, dataset.merge_labels))
    for name in order:
        if label_key(name) in spellings or label_key(name) not in dropped | merged_keys:
            spellings[label_key(name)] = name if as_number(name) is None else label_key(name)
    spellings |= {
        label_key(name): name for name in dataset.merge_labels if label_key(name) in spellings
    }
    by_key = {key: merged.get(key, name) for key, name in spellings.items()}

    ranks = _ranks(by_key, order)
    unranked = [clip for clip in clips if label_key(clip.label) not in ranks]
    if unranked and order:
        raise UserError(
            f"{unranked[0].source}: the label {unranked[0].label!r} is not among {some(order)}. "
            f"Correct it, or add it to {under}.label_order or {under}.drop_labels."
        )
    if not unranked:
        runs = [
            name for name, _ in groupby(by_key[key] for key in sorted(ranks, key=ranks.__getitem__))
        ]
        # Merging levels that are not neighbours leaves no order.
        return Classes(list(dict.fromkeys(runs)), len(runs) == len(set(runs)), by_key)
    strays = [clip for clip in unranked if label_key(clip.label) not in merged]
    if ranks and strays:
        raise UserError(
            f"{strays[0].source}: the label {strays[0].label!r} is a word, while others are "
            f"numbers. Correct it, add it to {under}.drop_labels, or give {under}.label_order."
        )
    return Classes(sorted(set(by_key.values()), key=natural_key), False, by_key)


def notes_on_unused_labels(clips: list[Entry], dataset: LabelSettings) -> list[str]:
    """A label in the settings that matches nothing is probably misspelt."""
    used = {label_key(clip.label) for clip in clips}
    named = chain(dataset.drop_labels, *dataset.merge_labels.values())
    if unused := [label for label in named if label_key(label) not in used]:
        return [f"No clip has these labels that the settings drop or merge: {some(unused)}."]
    return []


def _ranks(by_key: dict[str, str], order: list[str]) -> dict[str, float]:
    """The place of each label that has one: its own or its class's in the order, or its value."""
    places = {label_key(name): place for place, name in enumerate(order)}
    ranks = {
        key: places.get(key, places.get(label_key(name))) if order else as_number(key)
        for key, name in by_key.items()
    }
    return {key: rank for key, rank in ranks.items() if rank is not None}


def as_number(label: str) -> float | None:
    text = comparable(label).replace(",", ".").replace("−", "-")
    return float(text) + 0.0 if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text) else None


def _check_distinct(setting: str, labels: list[str]) -> None:
    keys = [label_key(label) for label in labels]
    if twice := sorted({key for key in keys if keys.count(key) > 1}):
        raise UserError(f"{setting} lists {some(twice)} twice. List each label once.")
