"""From labelled rows to windows: the stretches of a recording that become clips."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from engagement.datasets.labelling.labels import label_key
from engagement.datasets.listing import Entry
from engagement.datasets.settings import DatasetSettings
from engagement.runtime.errors import UserError

Interval = tuple[float, float]
# Annotation tools snap the ends of neighbouring intervals to a frame or so.
_TOUCHING_S = 0.05


@dataclass(frozen=True)
class Window:
    """A whole file or a part of one, with all that the raters said about it."""

    entry: Entry  # one of its rows, with the window's own interval
    rows: dict[str, list[tuple[Entry, float]]]  # by rater, each with its share of the window

    @property
    def all_rows(self) -> list[Entry]:
        return [row for own in self.rows.values() for row, _ in own]


def make_windows(rows: list[Entry], dataset: DatasetSettings) -> tuple[list[Window], list[str]]:
    """The windows, and notes for the audit. A recording's depend on its own rows alone."""
    if dataset.window_s and not any(row.interval_s for row in rows):
        raise UserError(
            "dataset.window_s splits intervals, but the labels have no times. Add the columns "
            "start and end to the table, or remove the setting."
        )
    by_recording = defaultdict(list)
    for row in rows:
        # Raters draw different boxes around one person, so a subject says better who is meant.
        by_recording[row.path or row.name, row.box and (row.subject or row.box)].append(row)
    windows: list[Window] = []
    pooled = 0
    for own in by_recording.values():
        own.sort(key=lambda row: row.interval_s or (0, 0))
        if not any(row.interval_s for row in own):
            windows.append(_whole(own))
        elif _needs_pooling(own, dataset):
            windows += _pool(own, dataset)
            pooled += 1
        else:
            windows += _split(own, dataset.window_s)
    notes = [
        f"In {pooled:,} recordings, intervals were pooled into windows of {dataset.window_s:g} s, "
        f"counted from the start. A rater must cover {dataset.min_cover:.0%} of a window."
        for _ in range(bool(pooled))
    ]
    return windows, notes


def _whole(rows: list[Entry]) -> Window:
    """The window of rows without times, which are about one person in one file."""
    last = {row.rater: row for row in rows}
    for row in rows:
        later = last[row.rater]
        if later.box != row.box and label_key(later.label) != label_key(row.label):
            raise UserError(
                f"{later.source}: the subject {row.subject!r} has the label {later.label!r} here, "
                f"and {row.label!r} in another box ({row.source}). Give each person their own "
                "subject, in a column rather than by dataset.subject_pattern."
            )
    return Window(rows[0], {rater: [(row, 1)] for rater, row in last.items()})


def _interval(row: Entry) -> Interval:
    if not row.interval_s:
        raise UserError(
            f"{row.source}: {row.name!r} has no start and end here, though it has in other rows. "
            "Fill them in."
        )
    return row.interval_s


def _needs_pooling(rows: list[Entry], dataset: DatasetSettings) -> bool:
    """Whether raters' intervals fail to line up, or are bins much shorter than a window."""
    unaligned = None
    for earlier, row in _overlapping(rows):
        if earlier.subject != row.subject:
            raise UserError(
                f"{row.source}: this interval overlaps one of another subject ({earlier.source}), "
                "and a clip is about one person. Correct it, or say where each is in the columns "
                "left, top, right and bottom."
            )
        if earlier.rater == row.rater and label_key(earlier.label) != label_key(row.label):
            raise UserError(
                f"{row.source}: the label {row.label!r} overlaps {earlier.label!r} "
                f"({earlier.source}). Correct the times or, if two people gave these labels, name "
                "them in a column called rater."
            )
        if earlier.rater != row.rater and earlier.interval_s != row.interval_s:
            unaligned = earlier, row
    if not dataset.window_s:
        if unaligned and dataset.pool is None:
            raise UserError(
                f"{unaligned[1].source}: this interval overlaps another rater's "
                f"({unaligned[0].source}) without lining up. Set dataset.window_s, such as to 10, "
                "to compare the raters in windows of that many seconds."
            )
        return False
    intervals = sorted(set(map(_interval, rows)))
    bins = sum(
        end_s - start_s <= dataset.window_s / 2 and next_s - end_s <= _TOUCHING_S
        for (start_s, end_s), (next_s, _) in pairwise(intervals)
    )
    return bool(unaligned or bins > len(intervals) / 2) if dataset.pool is None else dataset.pool


def _overlapping(rows: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Each pair that overlaps, of rows that are sorted by their start."""
    running: list[Entry] = []
    for row in rows:
        start_s = _interval(row)[0]
        running = [other for other in running if _interval(other)[1] > start_s + _TOUCHING_S]
        yield from ((other, row) for other in running)
        running.append(row)


def _split(rows: list[Entry], window_s: float | None) -> list[Window]:
    """Windows from each interval's own start. A rest of under half a window is not used."""
    windows: dict[Interval, Window] = {}
    for row in rows:
        start_s, end_s = _interval(row)
        step_s = window_s or end_s - start_s
        for number in range(max(math.floor((end_s - start_s) / step_s + 0.5), 1)):
            from_s = start_s + number * step_s
            interval = round(from_s, 3), round(min(from_s + step_s, end_s), 3)
            window = windows.setdefault(interval, Window(replace(row, interval_s=interval), {}))
            window.rows[row.rater] = [(row, 1)]
    return list(windows.values())


def _pool(rows: list[Entry], dataset: DatasetSettings) -> Iterator[Window]:
    """Windows on a grid from the recording's start, each trimmed to its labelled part."""
    assert dataset.window_s
    step_s = dataset.window_s
    cells: dict[tuple[int, str], list[tuple[Entry, float, float]]] = defaultdict(list)
    reached_s: dict[str, float] = defaultdict(float)
    for row in rows:
        start_s, end_s = _interval(row)
        start_s = max(start_s, reached_s[row.rater])  # Time that is labelled twice counts once.
        reached_s[row.rater] = max(start_s, end_s)
        for number in range(math.floor(start_s / step_s), math.ceil(end_s / step_s)):
            from_s = round(max(start_s, number * step_s), 3)
            to_s = round(min(end_s, (number + 1) * step_s), 3)
            if to_s > from_s:
                cells[number, row.subject].append((row, from_s, to_s))
    for parts in cells.values():
        by_rater = defaultdict(list)
        for row, from_s, to_s in parts:
            by_rater[row.rater].append((row, (to_s - from_s) / step_s))
        covering = {
            rater: shares
            for rater, shares in by_rater.items()
            if covers(sum(share for _, share in shares), dataset)
        }
        interval = min(part[1] for part in parts), max(part[2] for part in parts)
        yield Window(replace(parts[0][0], interval_s=interval), covering)


def covers(share: float, dataset: DatasetSettings) -> bool:
    return round(share, 6) >= dataset.min_cover
