"""CSV, TSV, xlsx and JSON files as rows of text."""

import csv
import datetime
import io
import json
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engagement.datasets.names import tidy
from engagement.runtime.errors import UserError

# Follows a time cell that shows no seconds: typing 1:30 into a spreadsheet makes it 90 minutes.
HOURS_AND_MINUTES = " (h:mm)"


@dataclass(frozen=True)
class Row:
    source: str  # "labels.csv, line 7"
    cells: list[str]  # without the empty ones at the end

    def cell(self, place: int | None) -> str:
        return self.cells[place] if place is not None and place < len(self.cells) else ""


def read_sheets(root: Path, table: str) -> dict[str, list[Row]]:
    """The rows that are not empty, by sheet. A text file is one sheet, named ""."""
    path = root / table
    try:
        match path.suffix.lower():
            case ".xlsx":
                return _read_workbook(path, table)
            case ".xls" | ".ods":
                raise UserError(f"{table}: this format is not read. Save it as xlsx or CSV.")
            case ".json":
                return {"": _read_json(path.read_text(encoding="utf-8-sig"), table)}
            case _:
                return {"": _read_delimited(path.read_text(encoding="utf-8-sig"), table)}
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(
            f'{table}, line {line}: the text is not UTF-8. Save the file as "CSV UTF-8".'
        ) from error
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror}. Check dataset.label_files, whose paths are "
            "relative to dataset.root."
        ) from error


def _rows(records: list[tuple[str, list[Any]]]) -> list[Row]:
    rows = []
    for source, values in records:
        cells = ["" if value is None else tidy(str(value)) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(source, cells))
    return rows


def _read_delimited(text: str, table: str) -> list[Row]:
    unquoted = re.sub('"[^"]*"', "", text).split("\n")

    def lines_of_equal_width(delimiter: str) -> int:
        widths = Counter(line.count(delimiter) for line in unquoted if delimiter in line)
        return max(widths.values(), default=0)

    # The comma loses a tie, since in "clip;0,33" it is a decimal comma.
    delimiter = max("\t;|,", key=lines_of_equal_width)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    records, line = [], 1
    try:
        for cells in reader:
            # An apostrophe before a formula is how this project's own tables keep it as text.
            records.append(
                (f"{table}, line {line}", [re.sub("^'(?=[-=+@'])", "", c) for c in cells])
            )
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{table}, line {line}: {error}. Check that line's quotes.") from error
    return _rows(records)


def _read_workbook(path: Path, table: str) -> dict[str, list[Row]]:
    import openpyxl  # slow to import, and most commands read no workbook

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            workbook = openpyxl.load_workbook(file, data_only=True)
        except Exception as error:  # zip, XML and openpyxl's own errors share no base class
            raise UserError(
                f"{table} is not a readable workbook ({error}). Save it again as xlsx or CSV."
            ) from error
    return {
        sheet.title: _rows(
            [
                (f"{table}, sheet {sheet.title!r}, row {number}", list(map(_value, cells)))
                for number, cells in enumerate(sheet.iter_rows(), start=1)
            ]
        )
        for sheet in workbook.worksheets
    }


def _value(cell: Any) -> Any:
    """A time cell as h:mm:ss.fff, however the workbook stores it."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if not isinstance(value, datetime.timedelta) or value.days < 0:
        return value
    minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    if value and not seconds and "s" not in cell.number_format.lower():
        return clock + HOURS_AND_MINUTES
    return f"{clock}:{seconds:06.3f}".removesuffix(".000")


def _read_json(text: str, table: str) -> list[Row]:
    """A list of records, or an object of records or labels, whose keys become the column `key`."""
    try:
        # Objects stay tuples of pairs: a dict would hide a clip that is labelled twice.
        content = json.loads(text, object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise UserError(f"{table}, line {error.lineno}: {error.msg}. Correct the JSON.") from error
    if isinstance(content, tuple):
        records = [
            {"key": key} | (dict(value) if isinstance(value, tuple) else {"label": value})
            for key, value in content
        ]
    elif isinstance(content, list) and all(isinstance(record, tuple) for record in content):
        records = [dict(record) for record in content]
    else:
        raise UserError(f"{table} is not a table. Write a list of records, or an object of them.")
    # Nested values, such as CMOSE's embeddings, are no columns.
    header = list(
        dict.fromkeys(
            name
            for record in records
            for name, value in record.items()
            if not isinstance(value, list | tuple)
        )
    )
    body = [
        (f"{table}, record {number}", [record.get(name) for name in header])
        for number, record in enumerate(records, start=1)
    ]
    return _rows([(table, header), *body])
