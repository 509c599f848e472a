"""Choosing the one person whom a clip is about. Every stream then looks at them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engagement.datasets.clip import Clip
from engagement.datasets.sources.table_footage import TableFootage
from engagement.faces.boxes import extents
from engagement.faces.people.census import MAX_LOOKS, Census, look_times_s, within
from engagement.faces.person import Person, State
from engagement.store.cache import Arrays
from engagement.store.fingerprints import Code
from engagement.store.jobs import Job
from engagement.video.footage import Footage


@dataclass(frozen=True)
class Choice:
    person: Person
    is_alive: bool
    """False for a poster or a photograph, which is chosen only if there is nothing else."""
    people: int
    """How many the clip shows, or the box that says who is meant. Pictures do not count."""
    turn_deg: int
    """The clockwise turn that the clip seems to need."""

    def to_arrays(self) -> Arrays:
        """Padded, since a store holds one shape for all clips."""
        looks, arrays = len(self.person.times_s), vars(self.person).copy()
        for name in ("times_s", "states", "boxes"):
            arrays[name] = arrays[name].take(np.arange(MAX_LOOKS), axis=0, mode="clip")
        facts = {"looks": looks, **vars(self)}
        return arrays | {name: np.array(fact) for name, fact in facts.items() if name != "person"}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        looked = (arrays[name][: arrays["looks"]] for name in ("times_s", "states", "boxes"))
        facts = (arrays[name].item() for name in ("is_alive", "people", "turn_deg"))
        return cls(Person(*looked, arrays["scene"]), *facts)  # type: ignore[call-arg]


def clip_looks_s(footage: Footage) -> np.ndarray:
    return look_times_s(0, float(footage.timeline.times_s[-1]))


def choose_person(footage: Footage, meant: np.ndarray | None = None) -> Choice:
    """`meant` is a box (4,) around the face or the tile of the person whom the label is about."""
    census, times_s = Census(), clip_looks_s(footage)
    if isinstance(footage, TableFootage):
        return Choice(Person.nobody(times_s, State.UNKNOWN), True, 0, 0)
    people = census.take(footage.frames(times_s), times_s)
    living = len(census.living(within(people, meant)))
    if (key := census.choose(people, meant)) is None:
        assert meant is not None
        # The label is about an empty seat, and not about whoever else is in the frame.
        display = footage.timeline.display
        seat = np.clip(meant, 0, [display.width, display.height] * 2).astype(int)
        nobody = replace(
            Person.nobody(times_s, State.ABSENT), scene=seat * (extents(seat) > 0).all()
        )
        return Choice(nobody, True, living, census.turn_deg)
    return Choice(people[key], census.is_alive(key), living, census.turn_deg)


def choosing_job(clip: Clip) -> Job:
    return Job(_choose, Code.of("people"), clip.with_table(None), (clip.meant,))


def _choose(footage: Footage, meant: tuple[float, ...] | None) -> Arrays:
    return choose_person(footage, np.array(meant) if meant else None).to_arrays()
