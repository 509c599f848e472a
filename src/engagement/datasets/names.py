"""Comparing and printing the names that people type: labels, subjects, splits and files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from engagement.datasets.settings import Split

_SPLIT_SPELLINGS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_NO_VALUE = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "\\n"}


def tidy(text: str) -> str:
    """Text without invisible differences: composed accents, single spaces, none around it."""
    visible = re.sub("[\u200b\ufeff]", "", text).rstrip("\0")  # Fixed-width exports pad with NUL.
    return " ".join(unicodedata.normalize("NFC", visible).split())


@lru_cache(maxsize=2**16)
def comparable(text: str) -> str:
    """The form in which names are compared: no case, and no full-width letters."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def header_key(header: str) -> str:
    """The same for "Subject ID" and "subject_id"."""
    return re.sub(r"[\W_]", "", comparable(header))


def is_blank(text: str) -> bool:
    """Whether a cell is empty, or one of the usual ways to write "no value"."""
    return comparable(text) in _NO_VALUE


def without_decimals(name: str) -> str:
    """An ID as it was before a spreadsheet made 12 into 12.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", name)


@lru_cache(maxsize=2**16)
def id_key(name: str) -> str:
    """The same for an ID whether or not it went through a spreadsheet: 007, 7 and 7.0."""
    return re.sub(r"^0+(\d+)$", r"\1", without_decimals(comparable(name)))


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts s2 before s10."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def usual_spellings(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """The commonest spelling for each key, whatever the order of the names."""
    spellings: dict[str, str] = {}
    for name, _ in Counter(sorted(names)).most_common():
        spellings.setdefault(key(name), name)
    return spellings


def split_named(name: str, own_names: Mapping[str, Split]) -> Split | None:
    """The split that a cell or a folder's name stands for, if any."""
    return (_SPLIT_SPELLINGS | {comparable(own): split for own, split in own_names.items()}).get(
        comparable(name)
    )


def printable(text: str) -> str:
    """Text whose control characters are spelled out, so that a terminal cannot act on them."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def some(names: Sequence[str], limit: int = 10, separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    more = [f"and {len(names) - limit:,} more"] if len(names) > limit else []
    return separator.join([*map(printable, names[:limit]), *more])
