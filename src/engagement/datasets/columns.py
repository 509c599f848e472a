"""Finding a table's header, and which column holds what."""

import re
from collections.abc import Mapping

from engagement.datasets.labelling.times import header_words
from engagement.datasets.names import header_key, some
from engagement.datasets.settings import Column, Columns
from engagement.datasets.sheets import Row
from engagement.runtime.errors import UserError

Places = dict[str, int]  # each role's column, from 0
# These start the roles of which a table can have several. A name follows.
LABEL_BY, TARGET, GROUP = "label by ", "target ", "group "

_RATERS = ("rater", "coder", "annotator", "observer", "judge")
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
    "rater": [{rater + ending for rater in _RATERS for ending in ("", "id", "name")}],
}
# Too vague to be taken for the label, but enough to put another column in doubt.
_LIKE_A_LABEL = re.compile(r"engag|attenti|(label|level|score|rating|annotation)s?\d*$")

_ONE_RATER = re.compile(f"({'|'.join(_RATERS)})(\\d+|[a-rt-z])")

_UNIT = "(t|time|timestamp|frame|clip|segment|s|sec|secs|seconds|ms|msec|min)?"
# For each role, a word that is enough anywhere in a header, and then a whole header.
_TIME_HEADERS = {
    "start": (f"{_UNIT}(start|begin|onset){_UNIT * 2}", f"{_UNIT}(from|in){_UNIT}|tmin"),
    "end": (f"{_UNIT}(end|stop|finish|offset){_UNIT * 2}", f"{_UNIT}(to|out){_UNIT}|tmax"),
    "duration": ("duration", f"duration{_UNIT}"),
    "range": ("timerange", "time(range|span)|interval"),
}


class DoubtfulColumnsError(UserError):
    """The table holds labels, but the user must say how to read it."""


def find_header(
    rows: list[Row], columns: Columns, targets: Mapping[str, Column] | None = None
) -> tuple[int, Places] | None:
    """The number of the first row that names the file and label columns, and all their places.

    `targets` are the columns of further targets, which a table may lack. Times are among the
    places only if the settings name their columns.
    """
    wanted = columns.model_dump(exclude={"raters"})
    for number, row in enumerate(rows):
        keys = [header_key(cell) for cell in row.cells]
        others = {TARGET + name: _matches(keys, "", at) for name, at in (targets or {}).items()}
        keys = ["" if [place] in others.values() else key for place, key in enumerate(keys)]
        matches = {role: _matches(keys, role, column) for role, column in wanted.items()}
        if raters := _rater_columns(row, keys, columns, has_label=bool(matches["label"])):
            matches |= {"label": [], "rater": []}
        named = any(_matches(keys, role, None) for role in ("file", "label")) or any(
            isinstance(column, str) and matches[role] for role, column in wanted.items()
        )
        named |= bool(raters) and any(isinstance(column, str) for column in columns.raters)
        if not (named and matches["file"] and (matches["label"] or raters)):
            continue
        for role, places in matches.items():
            rivals = places
            if role == "label" and not (columns.label or raters):
                taken = {place for other in matches.values() for place in other}
                rivals = [
                    place
                    for place, key in enumerate(keys)
                    if place in places or (place not in taken and _LIKE_A_LABEL.search(key))
                ]
            _check_place(row, rivals, role, f"columns.{role}", wanted[role])
        for column in columns.raters:
            _check_place(row, _matches(keys, "", column), "rater", "columns.raters", column)
        for role, places in others.items():
            _check_place(row, places, role, f"other_targets.{role.removeprefix(TARGET)}.column")
        found = {role: places[0] for role, places in (matches | others).items() if places}
        return number, found | raters
    return None


def group_name(column: Column) -> str:
    return f"column {column}" if isinstance(column, int) else column


def find_groups(headers: list[str], groups: list[Column]) -> Places:
    """The places of those that the table has. They have no say in which column has another role."""
    keys = list(map(header_key, headers))
    return {GROUP + group_name(own): at for own in groups for at in _matches(keys, "", own)[:1]}


def time_role(header: str) -> str | None:
    """Whether a column holds the start, the end, the duration or all of a time range."""
    words = header_words(header)
    for role, (word, whole) in _TIME_HEADERS.items():
        has_word = any(re.fullmatch(word, own) for own in words)
        if "date" not in words and (has_word or re.fullmatch(whole, header_key(header))):
            return role
    return None


def _rater_columns(row: Row, keys: list[str], columns: Columns, *, has_label: bool) -> Places:
    """Those in the settings or, in a table with no label, those with headers like rater_1."""
    places = [place for column in columns.raters for place in _matches(keys, "", column)]
    if not (columns.raters or columns.label or has_label):
        places = [place for place, key in enumerate(keys) if _ONE_RATER.fullmatch(key)]
    if len({keys[place] for place in places}) < len(places) and not columns.raters:
        raise DoubtfulColumnsError(f"{row.source}: two raters have one header. Rename one.")
    return {LABEL_BY + (row.cell(place) or f"column {place + 1}"): place for place in places}


def _check_place(
    row: Row, places: list[int], role: str, setting: str, wanted: Column | None = None
) -> None:
    if len(places) > 1:
        raise DoubtfulColumnsError(
            f"{row.source}: the {role} could be in any of the columns "
            f"{some([row.cells[place] for place in places])}. "
            f"Set dataset.{setting} to the right one's header or position."
        )
    if wanted and not places:
        raise UserError(
            f"{row.source}: there is no column {wanted!r} among {some(row.cells)}. "
            f"Correct dataset.{setting}."
        )


def describe_columns(headers: list[str], places: Places) -> str:
    """Which columns are used and which are not. One without a header goes by its position."""
    names = {
        place: repr(name) if name else f"column {place + 1}" for place, name in enumerate(headers)
    }
    used = ", ".join(f"{names[place]} as the {role}" for role, place in places.items())
    ignored = [name for place, name in names.items() if place not in places.values()]
    return f"used {used}; ignored {some(ignored, 20) or 'no column'}"


def _matches(keys: list[str], role: str, column: str | int | None) -> list[int]:
    if isinstance(column, int):
        return [column - 1] if column <= len(keys) else []
    for tier in [{header_key(column)}] if column else _USUAL_HEADERS.get(role, []):
        if places := [place for place, key in enumerate(keys) if key in tier]:
            return places
    return []
