"""The columns left, top, right and bottom, with which a label table says who is meant."""

import math

from engagement.datasets.columns import Places
from engagement.datasets.names import comparable, is_blank
from engagement.datasets.sheets import Row
from engagement.runtime.errors import UserError

SIDES = ("left", "top", "right", "bottom")


def find_box_columns(header: Row, taken: Places) -> Places:
    """Empty unless all four are there, since `left` and `right` alone can mean much else."""
    headers = [comparable(cell) for cell in header.cells]
    places = {side: headers.index(side) for side in SIDES if side in headers}
    places = {side: place for side, place in places.items() if place not in taken.values()}
    if len(places) == 3:
        (absent,) = set(SIDES) - places.keys()
        raise UserError(
            f"{header.source}: {', '.join(places)} seem to give a box around a person, but there "
            f"is no column {absent}. Add it, or rename the others."
        )
    return places if len(places) == 4 else {}


def read_box(row: Row, places: Places) -> tuple[int, ...] | None:
    """In whole pixels of the frame as a player shows it, or None where the cells are empty."""
    cells = [row.cell(place) for place in places.values()]
    if all(map(is_blank, cells)):
        return None
    try:
        left, top, right, bottom = box = [float(cell.replace(",", ".")) for cell in cells]
        if all(map(math.isfinite, box)) and min(right - left, bottom - top) >= 2:
            return tuple(map(round, box))
    except ValueError:
        pass
    raise UserError(
        f"{row.source}: {', '.join(map(repr, cells))} is no box. Give left, top, right and bottom "
        "in pixels from the frame's top left corner, or leave all four empty."
    )
