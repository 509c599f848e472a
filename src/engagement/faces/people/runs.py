"""Tracing every head through a few seconds of frames, before anyone is given a number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from engagement.faces.boxes import centres, cut_out
from engagement.faces.people import heads
from engagement.faces.people.heads import Head
from engagement.faces.people.looks import look_of, portrait
from engagement.faces.people.movement import Change
from engagement.faces.search import CELL_PX, CHANGED_GREY_LEVELS, thumbnail

SURVEY_STEP_S, LONGEST_UNSURVEYED_S = 2.0, 6.0
BODY = np.array([-1.1, -1.0, 1.1, 2.0])  # around a head's centre, in its sides
# How far a look may change in one step, and how much further with each sign that it is no cut.
STEADY_LOOK, WITH_BACKDROP, WITH_STIR = 0.29, 0.2, 0.2
LOOK_PER_TURN, UNSURE_TURN = 5, 0.03


@dataclass
class Run:
    """One head in consecutive frames, with no cut among them."""

    start: int
    heads: list[Head] = field(default_factory=list)
    portraits: list[np.ndarray] = field(default_factory=list)
    looks: list[np.ndarray] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    """From each frame to the next."""

    @property
    def frames(self) -> range:
        return range(self.start, self.start + len(self.heads))


class Surveys:
    """Searches whole frames, unless nothing but known people has changed since the last search."""

    def __init__(self) -> None:
        self._cells, self._time_s = np.empty(0), -np.inf

    def heads_in(self, frame: np.ndarray, time_s: float, known: list[Head]) -> list[Head]:
        cells = thumbnail(frame, *np.maximum(np.array(frame.shape[1::-1]) // CELL_PX, 1))
        if time_s - self._time_s < LONGEST_UNSURVEYED_S and cells.shape == self._cells.shape:
            changes = np.abs(cells - self._cells)
            for head in known:
                body = np.tile(centres(head.box), 2) + BODY * head.side_px
                cut_out(changes, body / CELL_PX)[0][:] = 0
            if changes.max() < CHANGED_GREY_LEVELS * min(cells.mean() / 64, 1):
                return []
        self._cells, self._time_s = cells, time_s
        return heads.survey(frame)


def trace_heads(
    frames: Sequence[np.ndarray], times_s: np.ndarray, known: list[Head], surveys: Surveys
) -> list[Run]:
    """The runs in the frames at these times. `known` are heads of the first frame."""
    traces: list[dict[int, Head]] = []

    def is_traced(frame: int, head: Head) -> bool:
        return any(_are_one(head, trace[frame]) for trace in traces if frame in trace)

    def walk(numbers: Iterable[int], last: Head) -> dict[int, Head]:
        """A miss does not end it, since someone who looks away turns back in the same place."""
        found = {}
        for number in numbers:
            if head := heads.follow(frames[number], last):
                if is_traced(number, head):
                    break
                found[number] = last = head
        return found

    for head in known:
        traces.append(walk(range(len(frames)), head))
    # Whoever is found is traced both ways, so few frames need a search of all their pixels.
    count = int(np.ceil(np.ptp(times_s) / SURVEY_STEP_S)) + 1
    for number in np.unique(np.linspace(0, len(frames) - 1, count).round().astype(int)).tolist():
        if known and not number:
            continue
        there = [trace[number] for trace in traces if number in trace]
        for rough in surveys.heads_in(frames[number], times_s[number], there):
            new = None if is_traced(number, rough) else heads.confirm(frames[number], rough)
            if new and not is_traced(number, new):
                later, earlier = range(number + 1, len(frames)), range(number - 1, -1, -1)
                new = heads.seen_in(frames[number], new)
                traces.append({number: new} | walk(later, new) | walk(earlier, new))
    return [run for trace in traces for run in _split(trace, frames)]


def _are_one(first: Head, second: Head) -> bool:
    return abs(first.crop.centre - second.crop.centre) < 0.5 * max(first.side_px, second.side_px)


def _split(trace: dict[int, Head], frames: Sequence[np.ndarray]) -> list[Run]:
    """After a miss or a cut, the head in this place may be someone else's."""
    portraits = {number: portrait(frames[number], head) for number, head in trace.items()}
    looks = {number: look_of(picture) for number, picture in portraits.items()}
    steps = {n: np.linalg.norm(looks[n] - looks[n - 1]) for n in trace if n - 1 in trace}
    runs: list[Run] = []
    for number, head in sorted(trace.items()):
        change = None
        if number in steps:
            change = Change(frames[number - 1], frames[number], before := trace[number - 1])
            turn = max(abs(head.facing - before.facing) - UNSURE_TURN, 0)
            # A movement takes several steps, where a cut takes one.
            is_astir = max(steps.get(number - 1, 0), steps.get(number + 1, 0)) > steps[number] / 2
            signs = (
                LOOK_PER_TURN * turn + WITH_STIR * is_astir + WITH_BACKDROP * change.keeps_backdrop
            )
            if (
                steps[number] > STEADY_LOOK + signs * change.keeps_clothes
                and not change.keeps_outlines
            ):
                change = None
        if change:
            runs[-1].changes.append(change)
        else:
            runs.append(Run(number))
        runs[-1].heads.append(head)
        runs[-1].portraits.append(portraits[number])
        runs[-1].looks.append(looks[number])
    return runs
