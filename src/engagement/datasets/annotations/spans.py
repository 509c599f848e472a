"""What every tool's reader returns, and what they share."""

import re
from dataclasses import dataclass
from pathlib import Path

from engagement.datasets.names import header_key
from engagement.datasets.sheets import Row, read_sheets
from engagement.runtime.errors import UserError

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d\d?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Span:
    media: str  # as the tool wrote it, or "" if it did not
    start: float  # in seconds of that media file
    end: float
    label: str
    tier: str = ""  # or BORIS's subject, or DARMA's axis
    view: str = ""  # names the camera, where several play at once
    rater: str = ""
    session: str = ""  # BORIS's observation, since one file can hold several
    skipped: str = ""  # why the span cannot be used
    remark: str = ""  # what the user should know if it is used


def sheets_of(path: Path) -> list[list[Row]]:
    return [rows for rows in read_sheets(Path(), str(path)).values() if rows]


def header_in(rows: list[Row], *names: str) -> tuple[list[str], list[Row]]:
    """The keys of the first row that has all these keys, and the rows below it."""
    for place, row in enumerate(rows):
        if set(names) <= set(keys := list(map(header_key, row.cells))):
            body = [below for below in rows[place + 1 :] if below.cells != row.cells]
            if wide := next((below for below in body if len(below.cells) > len(keys)), None):
                raise UserError(
                    f"{wide.source} has more cells than the header. Export the file again."
                )
            return keys, body
    return [], []


def number(text: str, source: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise UserError(
            f"{source}: {text!r} is not a number. Correct it, or export the file again."
        )
    return float(text.replace(",", "."))


def path_parts(media: str) -> list[str]:
    """The folders and name of a path from any system, without its root or drive."""
    return [part for part in re.split(r"[\\/]|^[A-Za-z]:", media) if part not in ("", ".", "..")]
