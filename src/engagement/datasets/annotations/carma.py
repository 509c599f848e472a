"""The continuous ratings of CARMA, and of DARMA, which has two axes."""

from itertools import pairwise
from pathlib import Path
from statistics import median_low

import numpy as np

from engagement.datasets.annotations.spans import Span, header_in, number, sheets_of
from engagement.datasets.names import header_key, is_blank
from engagement.datasets.sheets import Row
from engagement.runtime.errors import UserError


def read_carma(path: Path) -> list[Span]:
    return [span for rows in sheets_of(path) for span in _ratings(rows)]


def _ratings(rows: list[Row]) -> list[Span]:
    keys, body = header_in(rows, "second")
    body = [row for row in body if not row.cells[0].startswith("%%")]
    if not body:
        return []
    header = next(row for row in rows if list(map(header_key, row.cells)) == keys)
    second = keys.index("second")
    if "rating" in keys:
        axes = {"": keys.index("rating")}
    else:
        axes = {name: place for place, name in enumerate(header.cells[1:3], start=1)}
    # The first version names the media in every row, and later ones above the header.
    file = keys.index("filename") if "filename" in keys else None
    media = next((row.cell(1) for row in rows if header_key(row.cells[0]) == "multimediafile"), "")
    media = body[0].cell(file) or media
    ends = [number(row.cell(second), row.source) for row in body]
    width = median_low(end - before for before, end in pairwise([0, *ends]))
    spans = []
    for row, (before, end) in zip(body, pairwise([0, *ends]), strict=True):
        if end <= before and (end or row is not body[0]):
            raise UserError(
                f"{row.source}: Second must rise from row to row. Keep one rater's ratings in "
                "each file, in the order of time."
            )
        # A rating is the mean of the bin that ends at Second. Deleted rows leave a gap.
        start = before if end - before < 1.5 * width else end - width
        if row.cell(file) != body[0].cell(file):
            raise UserError(f"{row.source} names another video. Keep only one video's ratings.")
        spans += [Span(media, start, end, _rating(row, at), axis) for axis, at in axes.items()]
    return spans


def _rating(row: Row, place: int) -> str:
    """The number without an exponent, with which a negative one would be escaped as a formula."""
    if is_blank(row.cell(place)):
        return ""
    return np.format_float_positional(number(row.cell(place), row.source) + 0.0, trim="-")
