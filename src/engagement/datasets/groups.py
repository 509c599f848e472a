"""The label table's columns by which the report divides its scores, such as gender or glasses."""

import pandas as pd

from engagement.datasets.columns import group_name
from engagement.datasets.labelling.windows import Window
from engagement.datasets.names import id_key, some, usual_spellings
from engagement.datasets.settings import Column
from engagement.runtime.errors import UserError

GROUP_PREFIX = "group_"
NOT_GIVEN, MIXED = "(not given)", "(mixed)"
MOST_GROUPS = 30


def group_columns(
    windows: dict[str, Window], columns: list[Column], reader_notes: list[str]
) -> pd.DataFrame:
    """group_<column> for each column, indexed by clip ID. The notes name each table's columns."""
    names = map(group_name, columns)
    found = {GROUP_PREFIX + name: _groups(windows, name, reader_notes) for name in names}
    return pd.DataFrame(found, index=list(windows))


def notes_on_groups(grouped: pd.DataFrame) -> list[str]:
    """Each column's values, so that two spellings of one are seen."""
    notes = []
    for column in grouped:
        counts = [f"{value} ({n:,})" for value, n in grouped[column].value_counts().items()]
        name = column.removeprefix(GROUP_PREFIX)
        notes.append(f"Groups by {name!r}, with their clips: {some(counts, len(counts))}.")
    return notes


def _groups(windows: dict[str, Window], name: str, reader_notes: list[str]) -> list[str]:
    """A window can have several rows, of several raters or intervals, and they may differ."""
    written = [
        {row.groups[name] for row in window.all_rows if name in row.groups}
        for window in windows.values()
    ]
    spellings = usual_spellings((cell for cells in written for cell in cells), id_key)
    if not spellings:
        raise UserError(
            f"Scores cannot be grouped by {name!r}: no label table has such a column with a value "
            f"in it. Add the column, or give its whole header. {some(reader_notes, 5, ' ')}".strip()
        )
    if len(spellings) > MOST_GROUPS:
        raise UserError(
            f"Scores cannot be grouped by {name!r}, which has {len(spellings):,} different values "
            f"({some(list(spellings.values()), 5)}). Add a column that puts them into at most "
            f"{MOST_GROUPS} bands, and name that."
        )
    values = [{spellings[id_key(cell)] for cell in cells} for cells in written]
    return [MIXED if len(own) > 1 else min(own, default=NOT_GIVEN) for own in values]
