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
    # A wrong file column finds no videos, but a wrong label or subject would go unnoticed: "class"
    # may be the school class, and "subject" the lesson's. So these have one tier.
    "label": [
        {"label", "labels", "class", "classname", "category", "engagement", "engagementlevel"}
        | {"emotion", "target", "level", "score"}
    ],
    "subject": [{person + ending for person in _PEOPLE for ending in ("", "id")}],
    "split": [{"split"}, {"set", "subset", "partition"}],
}
# Too vague to be taken for the label, but enough to put another column in doubt.
_LIKE_A_LABEL = re.compile(r"engag|attenti|(label|level|score|rating|annotation)s?\d*$")

_UNIT = "(t|time|timestamp|frame|clip|segment|s|sec|ms)?"
_RANGE_WORD = re.compile(f"{_UNIT}(start|begin|onset|end|stop|finish|offset){_UNIT}")
_RANGE_HEADER = re.compile(f"{_UNIT}(from|to|in|out){_UNIT}|tmin|tmax|time(range|span)|interval")


class DoubtfulColumnsError(UserError):
    """The table holds labels, but the user must say how to read it."""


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
            rivals = places
            if role == "label" and not columns.label:
                taken = {place for other in matches.values() for place in other}
                rivals = [
                    place
                    for place, key in enumerate(keys)
                    if place in places or (place not in taken and _LIKE_A_LABEL.search(key))
                ]
            if len(rivals) > 1:
                raise DoubtfulColumnsError(
                    f"{row.source}: the {role} could be in any of the columns "
                    f"{some([row.cells[place] for place in rivals])}. "
                    f"Set dataset.columns.{role} to the right one's header or position."
                )
            if wanted[role] and not places:
                raise UserError(
                    f"{row.source}: there is no column {wanted[role]!r} among {some(row.cells)}. "
                    f"Correct dataset.columns.{role}."
                )
        return number, {role: places[0] for role, places in matches.items() if places}
    return None


def check_time_ranges(header: Row, body: list[Row], places: Places, columns: Columns) -> None:
    """Refuse ranges, unless the settings name the columns and each file has only one range."""
    ranges = [
        place
        for place, name in enumerate(header.cells)
        if place not in places.values()
        and _names_time_range(name)
        and any(row.cell(place) for row in body)
    ]
    if not ranges:
        return
    cause = (
        f"{header.source}: the table seems to give time ranges "
        f"({some([header.cells[place] for place in ranges])}), but a label can only apply to a "
        "whole file. Cut the videos into a file per row."
    )
    if not (columns.file and columns.label):
        raise DoubtfulColumnsError(
            f"{cause} If they are already cut, set both dataset.columns.file and "
            "dataset.columns.label, such as {file: file, label: label}, to ignore the ranges."
        )
    first: dict[str, Row] = {}
    for row in body:
        name = row.cell(places["file"])
        other = first.setdefault(name, row)
        if name and any(row.cell(place) != other.cell(place) for place in ranges):
            raise DoubtfulColumnsError(f"{cause} {name!r} has a second range ({row.source}).")


def describe_columns(headers: list[str], places: Places) -> str:
    """Which columns are used and which are not. One without a header goes by its position."""
    names = {
        place: repr(name) if name else f"column {place + 1}" for place, name in enumerate(headers)
    }
    used = ", ".join(f"{names[place]} as the {role}" for role, place in places.items())
    ignored = [name for place, name in names.items() if place not in places.values()]
    return f"used {used}; ignored {some(ignored, 20) or 'no column'}"


def _names_time_range(header: str) -> bool:
    words = re.findall("[a-z]+", comparable(re.sub("([a-z])([A-Z])", r"\1 \2", header)))
    return "date" not in words and bool(
        any(map(_RANGE_WORD.fullmatch, words)) or _RANGE_HEADER.fullmatch(_header_key(header))
    )


def _matches(keys: list[str], role: str, column: str | int | None) -> list[int]:
    if isinstance(column, int):
        return [column - 1] if column <= len(keys) else []
    for tier in [{_header_key(column)}] if column else _USUAL_HEADERS[role]:
        if places := [place for place, key in enumerate(keys) if key in tier]:
            return places
    return []


def _header_key(header: str) -> str:
    return re.sub(r"[\W_]", "", comparable(header))
