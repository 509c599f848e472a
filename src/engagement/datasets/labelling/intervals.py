"""The time ranges that a label table gives."""

from contextlib import suppress
from dataclasses import replace

from engagement.datasets.columns import DoubtfulColumnsError, Places, time_role
from engagement.datasets.labelling.times import TimeColumn, header_words
from engagement.datasets.listing import Entry
from engagement.datasets.names import is_blank, some
from engagement.datasets.settings import DatasetSettings
from engagement.datasets.sheets import Row
from engagement.runtime.errors import UserError

ALREADY_CUT = "If each file is already cut to its row, set dataset.intervals to false."


class Intervals:
    """Finds a table's columns of times, and gives each row's entry its interval."""

    def __init__(
        self, header: Row, body: list[Row], places: Places, dataset: DatasetSettings
    ) -> None:
        self.places: Places = {}
        self._header, self._columns = header, dict[str, TimeColumn]()
        self.is_cut = False
        if dataset.intervals is False:
            return
        found: dict[str, list[int]] = {}
        for place, name in enumerate(header.cells):
            role = time_role(name)
            if role and place not in places.values() and any(row.cell(place) for row in body):
                found.setdefault(role, []).append(place)
        named: dict[str, list[int]] = {
            role: [places[role]] for role in ("start", "end") if role in places
        }
        found |= named
        if not (found.keys() - {"duration"} or dataset.intervals):
            return
        # Naming the file and label columns, and nothing about time, says that files are cut.
        columns = dataset.columns
        if columns.file and columns.label and not (named or dataset.intervals or dataset.window_s):
            times = [place for own in found.values() for place in own]
            ranges = {(row.cell(places["file"]), *map(row.cell, times)) for row in body}
            self.is_cut = len(ranges) == len({name for name, *_ in ranges})
        try:
            self.places = self._choose(found)
        except DoubtfulColumnsError:
            if not self.is_cut:
                raise
        cells = [row.cell(place) for row in body for place in self.places.values()]
        self._columns = {
            role: TimeColumn.of(header.cell(place), cells) for role, place in self.places.items()
        }

    def add_to(self, clip: Entry, row: Row) -> Entry:
        if not self.is_cut:
            return replace(clip, interval_s=self._read(row))
        with suppress(UserError):
            return replace(clip, cut_from_s=self._read(row))
        return clip

    def _choose(self, found: dict[str, list[int]]) -> Places:
        header, roles = self._header, ("start", "end" if "end" in found else "duration")
        names = some([header.cell(place) for own in found.values() for place in own]) or "none"
        if any(len(found.get(role, [])) != 1 for role in roles):
            raise DoubtfulColumnsError(
                f"{header.source}: time ranges need one column for the start and one for the end, "
                f"but the columns of times are: {names}. Set dataset.columns.start and "
                f"dataset.columns.end to their headers or positions. {ALREADY_CUT}"
            )
        places = {role: found[role][0] for role in roles}
        if any("frame" in "".join(header_words(header.cell(at))) for at in places.values()):
            raise DoubtfulColumnsError(
                f"{header.source}: the time ranges ({names}) count frames. Divide them by the "
                f"frame rate, and head them start and end. {ALREADY_CUT}"
            )
        return places

    def _read(self, row: Row) -> tuple[float, float] | None:
        cells = {role: row.cell(place) for role, place in self.places.items()}
        if all(map(is_blank, cells.values())):
            return None
        times_s = {}
        for role, cell in cells.items():
            try:
                times_s[role] = self._columns[role].seconds(cell)
            except ValueError as error:
                raise DoubtfulColumnsError(
                    f"{row.source}: the {role}, {cell!r}, {error}."
                ) from error
        start_s = times_s["start"]
        end_s = times_s["end"] if "end" in times_s else round(start_s + times_s["duration"], 3)
        if end_s <= start_s:
            raise DoubtfulColumnsError(
                f"{row.source}: the interval ends at {end_s:g} s, which is not after its start at "
                f"{start_s:g} s. Correct it, or delete the row."
            )
        return start_s, end_s
