"""Finding a table's header, and which column holds what."""

import re

from engagement.datasets.names import comparable, some
from engagement.datasets.settings import Columns
from engagement.datasets.sheets import Row
from engagement.runtime.errors import UserError

Places = dict[str, int]  # file, label, and maybe subject and split: each one's column, from 0

_PEOPLE = ("subject", "participant", "person", "student", "user", "actor", "speaker")

# Headers in tiers: a match in an earlier tier wins, and two in one tier are ambiguous.
_USUAL_HEADERS = {
    "file": [
        {"path", "filepath", "videopath", "clippath"},
        {"file", "filename", "videofile"},
        {"clip", "clipid", "clipname", "chunk"},
        {"video", "videoid", "videoname"},
        {"key", "name", "id"},
    ],
    "label": [
        {"label", "labels"},
        {"class", "classname", "category", "engagement", "engagementlevel", "emotion", "target"},
        {"level", "score"},
    ],
    "subject": [
        {"subject", "subjectid"},
        {person + ending for person in _PEOPLE for ending in ("", "id")},
    ],
    "split": [{"split"}, {"set", "subset", "partition"}],
}


def find_header(rows: list[Row], columns: Columns) -> tuple[int, Places] | None:
    """The number of the first row that names the file and label columns, and all their places."""
    wanted = columns.model_dump()
    for number, row in enumerate(rows):
        keys = [_header_key(cell) for cell in row.cells]
        matches = {role: _matches(keys, role, column) for role, column in wanted.items()}
        named = any(_matches(keys, role, None) for role in ("file", "label")) or any(
            isinstance(column, str) and matches[role] for role, column in wanted.items()
        )
        if not (named and matches["file"] and matches["label"]):
            continue
        for role, places in matches.items():
            if len(places) > 1:
                raise UserError(
                    f"{row.source}: the {role} could be in any of the columns "
                    f"{some([row.cells[place] for place in places])}. "
                    f"Set dataset.columns.{role} to the right one's header or position."
                )
            if wanted[role] and not places:
                raise UserError(
                    f"{row.source}: there is no column {wanted[role]!r} among {some(row.cells)}. "
                    f"Correct dataset.columns.{role}."
                )
        return number, {role: places[0] for role, places in matches.items() if places}
    return None


def _matches(keys: list[str], role: str, column: str | int | None) -> list[int]:
    if isinstance(column, int):
        return [column - 1] if column <= len(keys) else []
    for tier in [{_header_key(column)}] if column else _USUAL_HEADERS[role]:
        if places := [place for place, key in enumerate(keys) if key in tier]:
            return places
    return []


def _header_key(header: str) -> str:
    return re.sub(r"[\W_]", "", comparable(header))
