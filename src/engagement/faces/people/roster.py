"""Giving each run of a head to a person, by its place and its look."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from engagement.faces.boxes import overlaps
from engagement.faces.people.heads import SURE, Head, is_upright
from engagement.faces.people.looks import Looks, nudged_looks
from engagement.faces.people.movement import Change, moves_in_steady_room
from engagement.faces.people.runs import Run

# How far apart two looks of one person may be. The larger holds where another is unlikely.
SAME_LOOK, LIKELY_LOOK = 0.37, 0.53
BETTER_FIT = 0.7  # a look that is this much closer to someone else's is theirs
SEAT_SIDES, IN_SCENE = 1.0, 0.7
RESIZED = 1.3  # No head comes this much closer between two looks, so its tile has changed.
ABSENCE_S = 1.0
MIN_STAY_S = 0.3
HEADS_COMPARED = 4
LIFE_LAG_S = 1.0
MIN_SIGNS, MIN_SIGN_SHARE = 2, 0.03  # a poster that people pass has a few
CERTAIN_SIGNS, CERTAIN_SIGN_SHARE = 10, 0.3


@dataclass(eq=False)
class Member:
    """Someone, or a picture of someone, who has been seen in the recording."""

    key: int
    head: Head
    """Where they were last."""
    last_s: float
    looks: Looks = field(default_factory=Looks)
    scene: np.ndarray | None = None
    """(4,): their part of a frame that they share with others."""
    is_displaced: bool = False
    """Whether someone else has had their seat since."""
    checks: int = 0
    signs: float = 0

    @property
    def is_alive(self) -> bool:
        """Without enough frames to tell, as in a still, a face is taken to be a person's."""
        needed = max(min(MIN_SIGNS, self.checks // 2), MIN_SIGN_SHARE * self.checks)
        return self.signs >= needed

    def was_resized(self, head: Head, time_s: float) -> bool:
        is_sudden = time_s - self.last_s < ABSENCE_S
        return is_sudden and not 1 / RESIZED < head.side_px / self.head.side_px < RESIZED

    def sits_at(self, head: Head) -> bool:
        if not 0.5 < head.side_px / self.head.side_px < 2:
            return False
        if self.scene is not None:
            return bool(overlaps(self.scene, head.box, of_smaller=True) > IN_SCENE)
        shift_px = abs(head.crop.centre - self.head.crop.centre)
        return shift_px < SEAT_SIDES * max(head.side_px, self.head.side_px)


class Roster:
    """It is given a recording's stretches in order, and keeps little but each member's looks."""

    def __init__(self) -> None:
        self.members: list[Member] = []
        self._has_company = False

    def assign(
        self, runs: list[Run], frames: Sequence[np.ndarray], times_s: np.ndarray
    ) -> dict[Member, list[Run]]:
        """Each member's runs. A glimpse of a stranger is left out."""
        given: dict[Member, list[Run]] = {}
        glimpses = []
        for start in sorted({run.start for run in runs}):
            beginning = [run for run in runs if run.start == start]
            busy = {member for member, own in given.items() if start in own[-1].frames}
            self._has_company |= sum(start in run.frames for run in runs) > 1
            since_s = min((times_s[given[member][-1].start] for member in busy), default=np.inf)
            owners = self._match(beginning, busy, times_s[start], since_s)
            for run, owner in zip(beginning, owners, strict=True):
                if not owner and _is_convincing(run, frames, times_s):
                    self.members.append(owner := Member(len(self.members), run.heads[0], 0))
                if owner:
                    given.setdefault(owner, []).append(run)
                    self._record(owner, run, frames, times_s)
                else:
                    glimpses.append(run)
        for run in reversed(glimpses):
            _give_to_newcomer(run, given)
        return given

    def _match(
        self, runs: list[Run], busy: set[Member], start_s: float, company_since_s: float
    ) -> list[Member | None]:
        """The owner of each of the runs that start together, the best fits first.

        Someone else has been in view without a cut since `company_since_s`.
        """
        free = [member for member in self.members if member not in busy]
        fits = []
        for number, run in enumerate(runs):
            head = run.heads[0]
            # Stretches share the frame between them, so this is the very same head.
            if same := [m for m in free if m.last_s == start_s and _is_same(m.head, head)]:
                fits.append((-1.0, number, same[0]))
                continue
            seated = free
            if self._has_company:  # Then a like face in another seat may well be another's.
                seated = [
                    member
                    for member in free
                    if member.sits_at(head)
                    and (company_since_s <= member.last_s or not member.was_resized(head, start_s))
                ]
            if not seated:
                continue
            looks = nudged_looks([run.portraits[at] for at in _some_of(run)])
            distances = {member: member.looks.distance(looks) for member in free}
            likely = min(LIKELY_LOOK, min(distances.values()) / BETTER_FIT)
            for member in seated:
                is_back = start_s - member.last_s > ABSENCE_S or company_since_s <= member.last_s
                is_likely = is_back and member.sits_at(head) and not member.is_displaced
                if distances[member] < max(SAME_LOOK, likely * is_likely):
                    fits.append((distances[member], number, member))
        owners: list[Member | None] = [None] * len(runs)
        for _, number, member in sorted(fits, key=lambda fit: fit[:2]):
            if not owners[number] and member not in owners:
                owners[number] = member
        return owners

    def _record(
        self, member: Member, run: Run, frames: Sequence[np.ndarray], times_s: np.ndarray
    ) -> None:
        for other in self.members:
            other.is_displaced |= other.last_s < times_s[run.start] and other.sits_at(run.heads[0])
        member.head, member.last_s = run.heads[-1], times_s[run.frames[-1]]
        member.is_displaced = False
        for look in run.looks:
            member.looks.add(look)
        for earlier, later in _pairs(run, times_s):
            if member.signs >= max(CERTAIN_SIGNS, CERTAIN_SIGN_SHARE * member.checks):
                break
            change = Change(frames[earlier], frames[later], run.heads[earlier - run.start])
            member.checks, member.signs = member.checks + 1, member.signs + change.life


def look_at_room(
    member: Member, run: Run, frames: Sequence[np.ndarray], times_s: np.ndarray
) -> None:
    """Further signs of life, for a face that has shown none in itself. It needs their scene."""
    whole = np.array([0, 0, *frames[0].shape[1::-1]])
    for earlier, later in _pairs(run, times_s):
        if not member.is_alive:
            head, scene = (
                run.heads[earlier - run.start],
                whole if member.scene is None else member.scene,
            )
            member.signs += moves_in_steady_room(frames[earlier], frames[later], head, scene)


def _pairs(run: Run, times_s: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each of a run's frames after the first, with one about LIFE_LAG_S before it."""
    for later in run.frames[1:]:
        earlier = times_s.searchsorted(times_s[later] - LIFE_LAG_S)
        yield int(np.clip(earlier, run.start, later - 1)), later


def _give_to_newcomer(glimpse: Run, given: dict[Member, list[Run]]) -> None:
    """A glimpse may be of someone who was known only later, from a longer run in that place."""
    for member, own in given.items():
        is_next = own[0].start > glimpse.frames[-1] and member.sits_at(glimpse.heads[-1])
        if is_next and member.looks.distance(nudged_looks(glimpse.portraits[-1:])) < LIKELY_LOOK:
            own.insert(0, glimpse)
            return


def _is_same(first: Head, second: Head) -> bool:
    return abs(first.crop.centre - second.crop.centre) < 0.3 * first.side_px


def _some_of(run: Run) -> list[int]:
    return sorted(set(np.linspace(0, len(run.heads) - 1, HEADS_COMPARED).round().astype(int)))


def _is_convincing(run: Run, frames: Sequence[np.ndarray], times_s: np.ndarray) -> bool:
    """Upright, and seen for long enough to be no false detection or in half of a short stretch."""
    sure_s = times_s[run.frames][[head.probability > SURE for head in run.heads]]
    if 2 * len(sure_s) < len(times_s) and not (len(sure_s) and np.ptp(sure_s) > MIN_STAY_S):
        return False
    upright = [is_upright(frames[run.frames[at]], run.heads[at]) for at in _some_of(run)]
    return 2 * sum(upright) >= len(upright)
