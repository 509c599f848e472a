"""Scores and face coverage for each value of a column of the label table."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from engagement.datasets.names import natural_key
from engagement.evaluation.report.comparison import Comparison, Estimate, compare, estimate_mean


@dataclass(frozen=True)
class Group:
    name: str
    # These two count all of its clips, whatever their split. No person counts without subjects.
    clips: int
    people: int
    face_rates: dict[str, Estimate]  # by stream, over those clips
    test_clips: int
    test_people: int
    comparison: Comparison | None  # None without test clips


def divide(
    column: pd.Series,
    clips: pd.DataFrame,
    tests: Mapping[str, pd.DataFrame],
    face_rates: Mapping[str, pd.Series],
    classes: list[str],
    *,
    ordered: bool,
) -> list[Group]:
    """`column` and `face_rates` are by clip ID. `clips` has clip_id and subject for each clip."""
    groups = []
    for name, own in clips.groupby(clips.clip_id.map(column)):
        tested = {model: rows[rows.clip_id.isin(own.clip_id)] for model, rows in tests.items()}
        first = next(iter(tested.values()))
        groups.append(
            Group(
                str(name),
                clips=len(own),
                people=len(set(own.subject) - {""}),
                face_rates={
                    stream: estimate_mean(own.clip_id.map(rates), own.subject)
                    for stream, rates in face_rates.items()
                },
                test_clips=first.clip_id.nunique(),
                test_people=len(set(first.subject) - {""}),
                comparison=compare(tested, classes, ordered=ordered) if len(first) else None,
            )
        )
    return sorted(groups, key=lambda group: (group.name.startswith("("), natural_key(group.name)))
