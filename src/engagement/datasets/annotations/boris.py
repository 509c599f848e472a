"""BORIS's export of aggregated events."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from engagement.datasets.annotations.spans import Span, header_in, number, sheets_of
from engagement.datasets.names import is_blank
from engagement.runtime.errors import UserError

_NEEDED = ("observationid", "subject", "behavior", "starts", "stops")
_RATERS = ("rater", "coder", "observer", "annotator")  # as independent variables
_NO_LENGTHS = (
    "after an observation's first video, whose length BORIS 7 does not export (export them with "
    "the current BORIS)"
)


def read_boris(path: Path) -> list[Span]:
    sheets = [header_in(rows, *_NEEDED) for rows in sheets_of(path)]
    if not any(keys for keys, _ in sheets):
        raise UserError(
            f"{path} has no columns Observation id, Subject, Behavior, Start (s) and Stop (s), so "
            'it may be BORIS\'s "tabular" export. Export the events as "aggregated events", in TSV.'
        )
    events = [
        (row.source, {name: row.cell(place) for place, name in enumerate(keys)})
        for keys, body in sheets
        for row in body
    ]
    spans: list[Span] = []
    first_video: dict[str, str] = {}
    for source, event in sorted(events, key=lambda pair: number(pair[1]["starts"], pair[0])):
        span = _span(event, source)
        if is_blank(event.get("source") or span.media):
            raise UserError(
                f"{source}: the event names no video. Export only observations of media files."
            )
        if event.get("source"):
            spans += _in_each_video(span, event, source)
        elif first_video.setdefault(span.session, span.media) == span.media.split(";")[0]:
            spans.append(span)
        else:
            spans.append(replace(span, skipped=_NO_LENGTHS))
    return spans


def _span(event: dict[str, str], source: str) -> Span:
    offset = number(event.get("timeoffsets") or "0", source)
    modifiers = {value for name, value in event.items() if name.startswith("modifier")}
    return Span(
        event.get("mediafile", ""),
        number(event["starts"], source) - offset,
        number(event["stops"], source) - offset,
        event["behavior"],
        tier=event["subject"] or "No focal subject",
        rater=next((event[name] for name in _RATERS if event.get(name)), ""),
        session=event["observationid"],
        remark="The labels are behaviours, without their modifiers."
        * bool(modifiers - {"", "None"}),
    )


def _in_each_video(span: Span, event: dict[str, str], source: str) -> Iterator[Span]:
    """Times run on through a player's videos, so a state can lie in several."""
    players = [
        [video.strip() for video in videos.strip("|; ").split(";")]
        for videos in re.split(r"(?i)player #\d+:", event["source"])
        if videos.strip("|; ")
    ]
    lengths = re.split(r"\s*[;|]\s*", event.get("mediadurations", ""))
    if len(lengths) != sum(map(len, players)):
        raise UserError(
            f"{source}: Source and Media duration (s) list different numbers of videos. Export "
            "the file again."
        )
    for videos in players:
        own, lengths = lengths[: len(videos)], lengths[len(videos) :]
        joins = list(accumulate(number(length, source) for length in own[:-1]))
        for video, begins, ends in zip(
            videos, [-math.inf, *joins], [*joins, math.inf], strict=True
        ):
            start, end = max(span.start, begins), min(span.end, ends)
            if begins <= span.start < ends or start < end:
                zero = max(begins, 0)
                view = videos[0] if len(players) > 1 else ""
                yield replace(span, media=video, start=start - zero, end=end - zero, view=view)
