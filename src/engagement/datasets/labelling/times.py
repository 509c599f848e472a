"""Reading times as people type them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from engagement.datasets.names import comparable
from engagement.datasets.sheets import HOURS_AND_MINUTES

_UNITS_S = {
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
}
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_AMOUNT = re.compile(r"([\d.,]+) ?([a-z]+) ?")
# It may be 1.25 or 1250.
_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_FORMS = "Write seconds, such as 75.5, or mm:ss, or hh:mm:ss.fff"


def header_words(header: str) -> list[str]:
    return re.findall("[a-z]+", comparable(re.sub("([a-z])([A-Z])", r"\1 \2", header)))


@dataclass(frozen=True)
class TimeColumn:
    """How one column's cells are to be read."""

    unit_s: float
    decimal_marks: frozenset[str]  # those that the table's unambiguous times use
    is_hours_first: bool

    @classmethod
    def of(cls, header: str, cells: Iterable[str]) -> Self:
        """From the column's header, and all the times in its table."""
        words = header_words(header)
        # In ELAN's "ss.msec" and "hh:mm:ss.ms", milliseconds are only the fraction.
        units = [
            _UNITS_S[unit]
            for word in ([] if "ss" in words else words)
            if (unit := re.sub("^(start|begin|onset|end|stop|offset)(time)?", "", word)) in _UNITS_S
        ]
        marks = (
            found[1]
            for cell in cells
            if not _EITHER.fullmatch(cell) and (found := re.fullmatch(r"[\d:]*([.,])\d+", cell))
        )
        is_hours_first = "hh" in words and "ss" not in words
        # "h:m:s" and "min:sec" name no unit for a plain number.
        return cls(units[0] if len(units) == 1 else 1.0, frozenset(marks), is_hours_first)

    def seconds(self, cell: str) -> float:
        """Rounded to a millisecond. A `ValueError` continues a sentence about the cell."""
        text = comparable(cell)
        if cell.endswith(HOURS_AND_MINUTES):
            raise ValueError(
                "is a spreadsheet's hours and minutes, though minutes and seconds may be meant. "
                "Format the column as hh:mm:ss, and correct any time that then looks wrong"
            )
        if re.match(r"[-−] ?\d", text):
            raise ValueError("is negative. Count time from the start of the recording")
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, seconds = (float(n.replace(",", ".")) for n in clock.groups("0"))
            scale = 60 if self.is_hours_first and not clock[1] else 1
            return round((3600 * hours + 60 * minutes + seconds) * scale, 3)
        amounts = _AMOUNT.findall(text)
        if amounts and not _AMOUNT.sub("", text) and all(unit in _UNITS_S for _, unit in amounts):
            return round(sum(self._amount_s(n, _UNITS_S[unit]) for n, unit in amounts), 3)
        return round(self._amount_s(text, self.unit_s), 3)

    def _amount_s(self, text: str, unit_s: float) -> float:
        if either := _EITHER.fullmatch(text):
            usual = {"."} if unit_s >= 1 else set()
            if (self.decimal_marks or usual) != {either[1]}:
                whole, fraction = text.split(either[1])
                raise ValueError(
                    f"could be {whole}{fraction}, or {whole} and a fraction. Write it without a "
                    f"thousands separator, or as {text}0 if it has a fraction"
                )
        if not re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?", text):
            raise ValueError(f"is not a time. {_FORMS}")
        return float(text.replace(",", ".")) * unit_s
