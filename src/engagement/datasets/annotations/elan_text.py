"""ELAN's export as tab-delimited text, whose columns are all optional."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from engagement.datasets.annotations.elan import videos_among
from engagement.datasets.annotations.spans import Span, sheets_of
from engagement.datasets.annotations.tools import tool_of
from engagement.datasets.sheets import Row
from engagement.runtime.errors import UserError

_MEDIA_LINE = re.compile(r"#(?:file:)?(.+) -- offset: (-?\d+)")
_TIME_HEADER = re.compile(r"(.+) - (hh:mm:ss\.ms|ss\.msec|msec|PAL|NTSC|SMPTE).*", re.IGNORECASE)
_TIME = re.compile(r"(?:(\d+):(\d\d):)?(\d+(?:[.,]\d+)?)")
_REMEDY = "Import the .eaf file, or export begin time, end time and duration as ss.msec."


def read_elan_text(path: Path) -> list[Span]:
    media, rows = {}, []
    for row in (row for sheet in sheets_of(path) for row in sheet):
        if line := _MEDIA_LINE.match(row.cells[0]):
            media[unquote(line[1])] = int(line[2])
        else:
            rows.append(row)
    videos = videos_among(media)
    if any(videos.values()):
        raise UserError(
            f"{path}: a video has an offset, and the export does not say whether its times "
            "include it. Import the .eaf file instead."
        )
    top = next((at for at, row in enumerate(rows) if any(map(_TIME_HEADER.match, row.cells))), None)
    spans = _tier_per_row(rows, path) if top is None else _tier_per_column(*rows[top:])
    return [
        replace(span, media=span.media or video, view=video) for span in spans for video in videos
    ]


def _tier_per_row(rows: list[Row], path: Path) -> list[Span]:
    """Tier, maybe participant, then begin, end and maybe duration in each format, then value."""
    last = max((len(row.cells) for row in rows), default=0) - 1
    # Without durations to check, only a file that looks like ELAN's is believed.
    for kinds in (3, 2) if tool_of(path) else (3,):
        for first in (1, 2):
            formats, rest = divmod(last - first, kinds)
            if rest or formats < 1:
                continue
            cells = [[row.cell(place) for place in range(first, last, formats)] for row in rows]
            whole = all(cell.isdigit() for times in cells for cell in times)
            times = [[_seconds(cell, whole) for cell in times] for times in cells]
            if all(map(_agree, times)):
                return [
                    Span("", start, end, row.cell(last), tier=row.cells[0])
                    for row, (start, end, *_) in zip(rows, times, strict=True)
                ]
    if tool_of(path):
        raise UserError(f"{path}: it is unclear which columns hold the times. {_REMEDY}")
    raise UserError(
        f"{path} is not a file of ELAN, BORIS, CARMA or DARMA. Give an .eaf file, ELAN's "
        "tab-delimited text, BORIS's aggregated events, or a file of ratings."
    )


def _tier_per_column(header: Row, *rows: Row) -> list[Span]:
    kinds: dict[str, tuple[int, bool]] = {}
    tiers = {}
    for place, name in enumerate(header.cells):
        if time := _TIME_HEADER.match(name):
            kinds.setdefault(time[1].lower(), (place, time[2].lower() == "msec"))
        elif name:
            tiers[name] = place
    # The headers are translated with ELAN's interface, so all three are known by their order.
    if len(kinds) != 3 and list(kinds) != ["begin time", "end time"]:
        raise UserError(f"{header.source}: it is unclear which columns hold the times. {_REMEDY}")
    file = tiers.pop("File", None)  # An export of several files names each row's .eaf file.
    tiers.pop("File Path", None)
    spans = []
    for row in rows:
        times = [_seconds(row.cell(place), in_ms) for place, in_ms in kinds.values()]
        if not _agree(times):
            raise UserError(f"{row.source}: the times are unreadable or disagree. {_REMEDY}")
        spans += [
            Span(row.cell(file).removesuffix(".eaf"), times[0], times[1], row.cell(place), tier)
            for tier, place in tiers.items()
            if row.cell(place)
        ]
    return spans


def _seconds(text: str, in_ms: bool) -> float:
    """NaN for anything else, such as a timecode, whose frames depend on a rate."""
    if not (time := _TIME.fullmatch(text)):
        return float("nan")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in time.groups("0"))
    return 3600 * hours + 60 * minutes + seconds / (1000 if in_ms else 1)


def _agree(times: list[float]) -> bool:
    start, end, *duration = times
    return start <= end and all(abs(end - start - given) < 0.0015 for given in duration)
