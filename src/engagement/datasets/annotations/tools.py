"""Telling from a file's first lines which annotation tool wrote it."""

import re
import warnings
from pathlib import Path
from typing import Literal

from engagement.datasets.names import comparable

Tool = Literal["elan", "elan_text", "boris", "carma"]

_HEAD_CHARACTERS = 8192
_HEAD_ROWS = 30
# A file is a tool's if it has all of that tool's signs, in any order.
_SIGNS: dict[Tool, tuple[str, ...]] = {
    "boris": ("observation.?id", r"behavior.?type|stop.?\(s\)|media.?file\(s\)"),
    "carma": ("multimedia.?file|lower.?label", "second"),
    "elan_text": (r" - (hh:mm:ss\.ms|ss\.msec|msec)\b",),
}
# A tier, maybe a participant, and at least two times. A name with a suffix starts a label table.
_ELAN_LINE = re.compile(
    r'^(?![^\t\n]*\.\w{3,4}"?\t)[^\t\n]+\t([^\t\n]*\t)?("?[\d:]+\.\d{1,3}"?\t){2}', re.MULTILINE
)


def is_annotation_file(path: Path) -> bool:
    """Whether this is a file for `engagement import`, rather than a label table."""
    return tool_of(path) is not None


def tool_of(path: Path) -> Tool | None:
    if path.suffix.lower() == ".eaf":
        return "elan"
    try:
        head = _head(path)
    except Exception:  # zip, XML and openpyxl's own errors share no base class
        return None
    words = comparable(head)
    for tool, signs in _SIGNS.items():
        if all(re.search(sign, words) for sign in signs):
            return tool
    # This export has no header, though it may name its media first.
    first = next((line for line in head.split("\n") if line.count("\t") > 2), "")
    return "elan_text" if _ELAN_LINE.match(first) else None


def _head(path: Path) -> str:
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_HEAD_CHARACTERS)
    if path.suffix.lower() != ".xlsx":
        return ""
    import openpyxl  # slow to import

    with path.open("rb") as book, warnings.catch_warnings(action="ignore"):
        sheets = openpyxl.load_workbook(book, read_only=True).worksheets
        rows = (row for sheet in sheets for row in sheet.iter_rows(1, _HEAD_ROWS, values_only=True))
        return " ".join(str(cell) for row in rows for cell in row if cell)[:_HEAD_CHARACTERS]
