"""The CSV tables that the project writes."""

import re
from pathlib import Path

import pandas as pd

from engagement.runtime.files import write_atomically

# A spreadsheet would run these as formulas. The apostrophe is here so that escaping is reversible.
FORMULA = re.compile(r"^(?=[=+@\t\r']|-(?!\d+(?:\.\d+)?$))")


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_atomically(path, as_csv(table))


def as_csv(table: pd.DataFrame) -> bytes:
    escaped = table.map(lambda cell: FORMULA.sub("'", cell) if isinstance(cell, str) else cell)
    return str(escaped.to_csv(index=False, lineterminator="\n")).encode()


def read_table(path: Path, numbers: str | None = None) -> pd.DataFrame:
    """Read every column as text, so that 007 and NA stay as written.

    Columns whose whole name matches the pattern `numbers` become numbers.
    """
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    for column in table:
        is_number = numbers and re.fullmatch(numbers, column, re.DOTALL)
        text = table[column]
        table[column] = pd.to_numeric(text) if is_number else text.str.removeprefix("'")
    return table
