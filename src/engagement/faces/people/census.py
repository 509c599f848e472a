"""Who is in each stretch of a recording, and which of them a clip is about."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from engagement.faces.boxes import centres, holds, overlaps, sides
from engagement.faces.people.heads import Head, upright_turn_deg
from engagement.faces.people.movement import frozen
from engagement.faces.people.roster import Member, Roster, look_at_room
from engagement.faces.people.runs import Run, Surveys, trace_heads
from engagement.faces.people.scenes import Scenes
from engagement.faces.person import Person, State
from engagement.faces.search import working_size_px

LOOKS_PER_S, MAX_LOOKS = 5, 64

MIN_PRESENCE = 0.25  # of the frames of whoever is seen most
OPENING_SHARE = 0.25  # of the clip
THUMBNAIL_PX, THUMBNAIL_SCALE = 64, 1.6


def look_times_s(start_s: float, end_s: float) -> np.ndarray:
    """When a census looks at a stretch: at both its ends, and evenly between."""
    count = math.ceil(round((end_s - start_s) * LOOKS_PER_S, 6)) + 1
    return np.linspace(start_s, end_s, min(count, MAX_LOOKS))


@dataclass
class Census:
    """Follows everyone through one recording. A person's key stays the same throughout."""

    turn_deg: int = 0
    """The clockwise turn that the video seems to need, in a stretch where nobody is seen."""
    thumbnails: dict[int, np.ndarray] = field(default_factory=dict)
    """uint8 (THUMBNAIL_PX, THUMBNAIL_PX, 3) for each key."""
    _roster: Roster = field(default_factory=Roster)
    _surveys: Surveys = field(default_factory=Surveys)
    _heads: list[Head] = field(default_factory=list)
    _end_s: float = math.nan
    _frozen: set[Member] = field(default_factory=set)
    _scenes: Scenes = field(default_factory=Scenes)

    def is_alive(self, key: int) -> bool:
        """False for a poster or a photograph, as far as the stretches so far can tell."""
        return not self._roster.members or self._roster.members[key].is_alive

    def living(self, people: dict[int, Person]) -> list[int]:
        """The keys of those who are neither pictures nor frozen throughout the stretch."""
        return [
            key
            for key, person in people.items()
            if self.is_alive(key) and (person.states == State.PRESENT).any()
        ]

    def take(self, frames: Iterable[np.ndarray], times_s: np.ndarray) -> dict[int, Person]:
        """Those seen in the next stretch's uint8 RGB frames, at `look_times_s`, by their keys.

        Until someone is seen, key 0 stands for nobody.
        """
        small, scale = _reduced(frames)
        times_s = times_s.round(6)  # so that a stretch starts exactly where the last one ended
        step_s = float(np.ptp(times_s)) / max(len(times_s) - 1, 1)
        known = self._heads if times_s[0] == self._end_s else []
        runs = trace_heads(small, times_s, known, self._surveys)
        given = self._roster.assign(runs, small, times_s)
        self._heads = [run.heads[-1] for run in runs if run.frames[-1] == len(small) - 1]
        self._end_s = times_s[-1]
        if not (given or self.turn_deg):
            self.turn_deg = upright_turn_deg(small[len(small) // 2])
        if not self._roster.members:
            return {0: Person.nobody(times_s, State.ABSENT if self.turn_deg else State.UNKNOWN)}
        people = {
            member: _person(own, times_s, step_s, was_frozen=bool(known) and member in self._frozen)
            for member, own in given.items()
        }
        self._frozen = {member for member, own in people.items() if own.states[-1] == State.FROZEN}
        self._scenes.update(people, small)
        found = {}
        for member, person in people.items():
            for run in given[member]:
                look_at_room(member, run, small, times_s)
            if member.key not in self.thumbnails:
                self.thumbnails[member.key] = _thumbnail(max(given[member], key=_length), small)
            scene = np.zeros(4) if member.scene is None else member.scene
            others = [run for run in runs if not any(run is own for own in given[member])]
            found[member.key] = replace(
                person,
                states=_with_replacements(person, scene, others),
                boxes=(person.boxes * scale).astype(np.float32),
                scene=(scene * scale).round().astype(int),
            )
        return found

    def choose(self, people: dict[int, Person], meant: np.ndarray | None = None) -> int | None:
        """Whom a clip is about: the person in the box `meant` (4,), or None if it holds nobody.

        Without a box, it is the largest of those who stay a while, from about the start.
        """
        if not self._roster.members and meant is None:
            return 0
        people = within(people, meant)
        seen = {key: np.flatnonzero(people[key].is_seen) for key in self.living(people) or people}
        if not seen:
            return None
        most = max(map(len, seen.values()))
        firsts = {key: own[0] for key, own in seen.items() if len(own) >= MIN_PRESENCE * most}
        opening = min(firsts.values()) + OPENING_SHARE * len(people[min(firsts)].times_s)
        early = (key for key, first in firsts.items() if first <= opening)
        return max(early, key=lambda key: float(sides(people[key].usual_box)))


def within(people: dict[int, Person], box: np.ndarray | None) -> dict[int, Person]:
    """Those whose face is in a box (4,), or everyone if there is none."""
    return {
        key: person
        for key, person in people.items()
        if box is None or overlaps(person.usual_box, box, of_smaller=True) > 0.5
    }


def _reduced(frames: Iterable[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The frames at the size for searching, and the factors (4,) back to the first one's."""
    small: list[np.ndarray] = []
    for frame in frames:
        if not small:
            size_px = working_size_px(frame)
            scale = np.tile(np.divide(frame.shape[1::-1], size_px), 2)
        is_small = frame.shape[1::-1] == size_px
        small.append(
            frame if is_small else cv2.resize(frame, size_px, interpolation=cv2.INTER_AREA)
        )
    return small, scale


def _length(run: Run) -> int:
    return len(run.heads)


def _person(runs: list[Run], times_s: np.ndarray, step_s: float, *, was_frozen: bool) -> Person:
    states = np.full(len(times_s), State.ABSENT, np.uint8)
    for run in runs:
        is_frozen = frozen(run.changes, step_s, was_frozen=was_frozen and not run.start)
        states[run.frames] = np.where(is_frozen, State.FROZEN, State.PRESENT)
    seen = np.flatnonzero(states != State.ABSENT)
    boxes = np.array([head.box for run in runs for head in run.heads])
    nearest = np.abs(np.arange(len(times_s))[:, None] - seen).argmin(axis=1)
    return Person(times_s, states, boxes[nearest], np.zeros(4, int))


def _with_replacements(person: Person, scene: np.ndarray, others: list[Run]) -> np.ndarray:
    """The person's states, given who else comes into their scene while they are away."""
    is_taken = np.zeros(len(person.states), bool)
    for run in others:
        boxes = np.array([head.box for head in run.heads])
        is_taken[run.frames] |= overlaps(boxes, person.boxes[run.frames], of_smaller=True) > 0.3
        if not person.is_seen[run.frames].any():  # A neighbour belongs to the scene.
            is_taken[run.frames] |= holds(scene, centres(boxes)) | (not scene.any())
    is_taken &= ~person.is_seen
    # A newcomer's first frame is often missed.
    is_taken = np.convolve(is_taken, [1, 1, 1])[1:-1] > 0
    return np.where(is_taken & ~person.is_seen, State.REPLACED, person.states).astype(np.uint8)


def _thumbnail(run: Run, frames: list[np.ndarray]) -> np.ndarray:
    middle = len(run.heads) // 2
    crop = run.heads[middle].crop
    upright = crop._replace(edge=abs(crop.edge) * THUMBNAIL_SCALE)
    return upright.shrunk(frames[run.frames[middle]], THUMBNAIL_PX)
