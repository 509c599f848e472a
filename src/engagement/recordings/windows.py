"""Laying windows over a recording.

The recording is cut into blocks of one window's length. Each person in a block is followed and
embedded once, like a training clip. A window that overlaps two blocks takes rows of both.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from engagement.faces.people.census import look_times_s
from engagement.faces.person import Person
from engagement.recordings.attendance import Attendance
from engagement.recordings.blocks import Block, for_each_person
from engagement.runtime.environment import worker_count
from engagement.streams.presence import Presence, Sight, presence, watchers
from engagement.streams.stream import Stream
from engagement.video.footage import Footage

# Float error must not cost a recording its last sample.
_TOLERANCE_STEPS = 1e-6


@dataclass(frozen=True)
class Grid:
    """One stream's sampling times: `frames` of them to a window, a block sharing its ends."""

    frames: int
    window_s: float
    recording_s: float

    @property
    def steps(self) -> int:
        """From a block's first sample to the next block's."""
        return max(self.frames - 1, 1)

    @property
    def step_s(self) -> float:
        return self.window_s / self.steps

    @property
    def last_start(self) -> int:
        """The last sample at which a whole window can start."""
        if self.recording_s <= self.window_s:
            return 0
        return math.floor((self.recording_s - self.window_s) / self.step_s + _TOLERANCE_STEPS)

    def block_times_s(self, block: int) -> np.ndarray:
        """The times of a block's samples. The last block may be short."""
        first = block * self.steps
        count = min(self.frames, self.last_start + self.frames - first)
        start_s = block * self.window_s
        return np.linspace(start_s, start_s + self.window_s, self.frames)[: max(count, 0)]

    def rows(self, start_s: float) -> list[tuple[int, slice]]:
        """The blocks, and the rows of each, for the window that starts nearest to this time."""
        start = min(round(start_s / self.step_s), self.last_start) if self.last_start else 0
        block, offset = divmod(start, self.steps)
        rest = [(block + 1, slice(1, offset + 1))] if offset else []
        return [(block, slice(offset, None)), *rest]

    def starts_s(self, stride_s: float) -> list[float]:
        """Window starts, snapped to this grid. A last window reaches the recording's end."""
        if not self.last_start:
            return [0.0]
        stride = max(round(stride_s / self.step_s), 1)
        starts = list(range(0, self.last_start + 1, stride))
        # Not when the stride leaves gaps on purpose, nor for a sliver.
        if stride <= self.steps and self.last_start - starts[-1] > min(stride, self.steps) / 10:
            starts.append(self.last_start)
        return [start * self.step_s for start in starts]


@dataclass(frozen=True)
class Rows:
    """One stream of one person, over a block or a window."""

    values: np.ndarray | None  # None where no window can use them
    sight: Sight
    boxes: np.ndarray  # (frames, 4): their face in the whole frame, or NaN


@dataclass(frozen=True)
class Window:
    """What one model sees of one person."""

    inputs: list[np.ndarray] | None  # None unless the status is ok
    presence: Presence
    box: np.ndarray  # (4,): the face's usual place, or NaN


def scan_windows(
    footage: Footage,
    models: Sequence[Sequence[Stream]],
    grids: Mapping[Stream, Grid],
    starts_s: Sequence[float],
    attendance: Attendance,
) -> Iterator[dict[int, list[Window]]]:
    """For each start in turn and each person's key, a window for each model. Decodes once.

    `grids` has every model's streams. A stream that models share runs once.
    """
    plans = [{stream: grid.rows(start_s) for stream, grid in grids.items()} for start_s in starts_s]
    uses = [{block for rows in plan.values() for block, _ in rows} for plan in plans]
    # A block with a glimpse of a face is still needed by a window that reaches into the next.
    shared = {block for used in uses if len(used) > 1 for block in used}
    arriving = _scan_blocks(footage, models, grids, sorted(set().union(*uses)), shared, attendance)
    blocks: dict[int, dict[int, dict[Stream, Rows]]] = {}
    for plan, wanted in zip(plans, uses, strict=True):
        while max(wanted) not in blocks:
            blocks.update([next(arriving)])
        blocks = {block: people for block, people in blocks.items() if block >= min(wanted)}
        windows = {}
        for key in sorted({key for block in wanted for key in blocks[block]}):
            seen = {
                stream: _join(stream, [(blocks[b].get(key, {}).get(stream), at) for b, at in parts])
                for stream, parts in plan.items()
            }
            windows[key] = [_window(streams, seen) for streams in models]
        yield windows


def _window(streams: Sequence[Stream], seen: Mapping[Stream, Rows]) -> Window:
    found = presence(seen[stream].sight for stream in watchers(streams))
    inputs = [values for stream in streams if (values := seen[stream].values) is not None]
    boxes = seen[watchers(streams)[0]].boxes
    boxes = boxes[~np.isnan(boxes).any(axis=1)]
    box = (
        np.median(boxes, axis=0) if len(boxes) and found.status != "no_face" else np.full(4, np.nan)
    )
    return Window(inputs if found.status == "ok" else None, found, box)


def _join(stream: Stream, parts: list[tuple[Rows | None, slice]]) -> Rows:
    """Where a block lacks the person, the rows are gaps, or else repeat the nearest."""
    frames = np.arange(stream.frames)
    sight = Sight(*np.zeros((2, stream.frames), bool))
    boxes, pieces, places, start = np.full((stream.frames, 4), np.nan), [], [], 0
    for rows, part in parts:
        own = frames[start : start + len(frames[part])]
        start += len(own)
        if rows:
            sight.live[own], sight.frozen[own] = rows.sight.live[part], rows.sight.frozen[part]
            boxes[own] = rows.boxes[part]
            if rows.values is not None:
                pieces.append(rows.values[part])
                places += own.tolist()
    if not pieces:
        return Rows(None, sight, boxes)
    values = np.concatenate(pieces).take(frames - places[0], axis=0, mode="clip")
    if stream.encoder.has_gaps:
        values[np.setdiff1d(frames, places)] = [0] + [np.nan] * (values.shape[1] - 1)
    return Rows(values, sight, boxes)


def _scan_blocks(
    footage: Footage,
    models: Sequence[Sequence[Stream]],
    grids: Mapping[Stream, Grid],
    numbers: list[int],
    shared: set[int],
    attendance: Attendance,
) -> Iterator[tuple[int, dict[int, dict[Stream, Rows]]]]:
    # A stream's grid may have ended before a block.
    times_s = [
        {stream: own for stream, grid in grids.items() if len(own := grid.block_times_s(number))}
        for number in numbers
    ]
    grid, blocks = next(iter(grids.values())), []
    for number, wanted_s in zip(numbers, times_s, strict=True):
        start_s, end_s = number * grid.window_s, (number + 1) * grid.window_s
        looks_s = look_times_s(start_s, max(min(end_s, grid.recording_s), start_s))
        blocks.append(Block(looks_s, np.concatenate(list(wanted_s.values()))))

    def work(place: int, held: Footage, person: Person) -> dict[Stream, Rows]:
        return _analyse(models, held, times_s[place], person, numbers[place] in shared)

    sees_pictures = not all(stream.encoder.reads_table for stream in grids)
    with ThreadPoolExecutor(worker_count()) as pool:
        found = for_each_person(
            footage, blocks, attendance, work, pool, looks_for_people=sees_pictures
        )
        yield from zip(numbers, found, strict=True)


def _analyse(
    models: Sequence[Sequence[Stream]],
    footage: Footage,
    times_s: Mapping[Stream, np.ndarray],
    person: Person,
    is_shared: bool,
) -> dict[Stream, Rows]:
    """Each stream's rows of one person in one block."""
    tracks = {stream: stream.follow(footage, own, person) for stream, own in times_s.items()}
    sights = {s: Sight.of(s, person, own, tracks[s]) for s, own in times_s.items()}
    needed = set()
    for streams in models:
        own = [sights[stream] for stream in watchers(streams) if stream in sights]
        is_glimpsed = is_shared and (not own or any(sight.live.any() for sight in own))
        if is_glimpsed or presence(own).status == "ok":
            needed |= set(streams)
    rows = {}
    for stream, track in tracks.items():
        own_s, values = times_s[stream], None
        if stream in needed:
            values = stream.encode(footage, own_s, track, None, person)
        sight = Sight.of(stream, person, own_s, track, values)
        # The same for every model, unless only its own detector has found anyone.
        boxes = person.guide(own_s).boxes + person.offset
        boxes = track.boxes if track and not person.is_seen.any() else boxes
        rows[stream] = Rows(
            values, sight, np.where((sight.live | sight.frozen)[:, None], boxes, np.nan)
        )
    return rows
