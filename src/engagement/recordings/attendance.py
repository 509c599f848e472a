"""Everyone in one recording from its start to its end, and the numbers that they are given."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from engagement.faces.boxes import centres, sides
from engagement.faces.people.census import LOOKS_PER_S, MAX_LOOKS, Census, look_times_s
from engagement.faces.people.heads import TURNS
from engagement.faces.person import Person, State
from engagement.recordings.files import printable_path
from engagement.video.footage import Footage

STRETCH_S = 4.0
TOGETHER_S = 1.0
SMALL_PX = 24  # An eye is then under five pixels wide.


def stretches_s(span_s: float, length_s: float = STRETCH_S) -> list[np.ndarray]:
    """The times of the looks in each stretch of a recording. The last takes in a short rest."""
    length_s = max(round(length_s * LOOKS_PER_S), 1) / LOOKS_PER_S
    starts_s = np.arange(max(round(span_s / length_s), 1)) * length_s
    return list(map(look_times_s, starts_s, [*starts_s[1:], span_s], strict=True))


class Attendance:
    """People have keys while the recording is read, and numbers once pictures are told apart."""

    def __init__(self) -> None:
        self.census = Census()
        self._looks_s: list[np.ndarray] = []
        self._seen: dict[int, dict[int, Person]] = defaultdict(dict)

    @classmethod
    def of(cls, footage: Footage) -> Attendance:
        """A clip is taken in one stretch, as the pipeline takes it."""
        attendance, span_s = cls(), float(footage.timeline.times_s[-1])
        looks_s = stretches_s(span_s, span_s if span_s < MAX_LOOKS / LOOKS_PER_S else STRETCH_S)
        for held, times_s in zip(footage.holding(looks_s), looks_s, strict=True):
            attendance.take(held, times_s)
        return attendance

    def take(self, footage: Footage, looks_s: np.ndarray) -> dict[int, Person]:
        """Those who are in the next stretch, by their keys."""
        return self.note(self.census.take(footage.frames(looks_s), looks_s), looks_s)

    def note(self, people: dict[int, Person], looks_s: np.ndarray) -> dict[int, Person]:
        for key, person in people.items():
            self._seen[key][len(self._looks_s)] = person
        self._looks_s.append(looks_s)
        return people

    @property
    def living(self) -> list[int]:
        return [
            key
            for key, seen in self._seen.items()
            if any(self.census.living({key: person}) for person in seen.values())
        ]

    def numbers(self) -> dict[int, int]:
        """From 1, by key: people before pictures, by arrival, and then row by row."""
        living, keys = set(self.living), list[int]()
        for is_person in (True, False):
            waiting = {
                key: next(person for person in seen.values() if person.is_seen.any())
                for key, seen in self._seen.items()
                if (key in living) == is_person and any(p.is_seen.any() for p in seen.values())
            }
            arrivals_s = {key: own.times_s[own.is_seen][0] for key, own in waiting.items()}
            while waiting:
                until_s = min(arrivals_s[key] for key in waiting) + TOGETHER_S
                together = [key for key in waiting if arrivals_s[key] <= until_s]
                keys += _reading_order({key: waiting.pop(key).usual_box for key in together})
        return {key: number for number, key in enumerate(keys, 1)} or {0: 1}

    def person(self, key: int) -> Person:
        """Through the whole recording, with the scene that they had in the middle of their stay."""
        seen = [person for person in self._seen[key].values() if person.is_seen.any()]
        if not seen:
            state = State.ABSENT if self.census.turn_deg else State.UNKNOWN
            return Person.nobody(np.unique(np.concatenate(self._looks_s)), state)
        times_s, states, boxes = [], [], []
        last = seen[0]
        for stretch, looks_s in enumerate(self._looks_s):
            person = self._seen[key].get(stretch)
            times_s.append(looks_s.round(6))
            if person and person.is_seen.any():
                states.append((last := person).states)
                boxes.append(person.boxes)
            else:
                away = State.REPLACED if len(self._seen) > 1 else State.ABSENT
                states.append(np.full(len(looks_s), away, np.uint8))
                boxes.append(np.tile(last.usual_box, (len(looks_s), 1)))
        once_s, firsts = np.unique(np.concatenate(times_s), return_index=True)
        joined = (np.concatenate(own)[firsts] for own in (states, boxes))
        return Person(once_s, *joined, seen[len(seen) // 2].scene)  # type: ignore[call-arg]

    def warn_of_faces(self, footage: Footage) -> None:
        """Say so if they are not upright, or too small to be read."""
        warn_of_turn(footage, self.census.turn_deg)
        living = self.living
        small = [
            str(number)
            for key, number in self.numbers().items()
            if key in living
            and np.median([sides(own.usual_box) for own in self._seen[key].values()]) < SMALL_PX
        ]
        if small:
            warnings.warn(
                f"In {printable_path(footage.video)}, the face of person {', '.join(small)} is "
                f"under {SMALL_PX} pixels across, so its gaze, expression and labels are "
                "unreliable. Use a closer or larger recording if you have one.",
                stacklevel=3,
            )


def _reading_order(boxes: dict[int, np.ndarray]) -> Iterator[int]:
    """Row by row. A face that is a whole face lower than the one before starts a row."""
    row, last_y, places = 0, None, {}
    for key in sorted(boxes, key=lambda key: centres(boxes[key])[1]):
        x, y = centres(boxes[key])
        row += last_y is not None and y - last_y > 0.8 * sides(boxes[key])
        last_y, places[key] = y, (row, x)
    return iter(sorted(places, key=places.__getitem__))


def faces_in_words(people: int, found: int, total: int, unit: str) -> str:
    """Such as "2 people; 7 of 8 rows have a face"."""
    return f"{people} people; " * (people > 1) + f"{found} of {total} {unit} have a face"


def warn_of_turn(footage: Footage, turn_deg: int) -> None:
    """Say so if a video seems to need this clockwise turn."""
    if turn_deg:
        warnings.warn(
            f"{printable_path(footage.video)} has a face that is not upright, and so gets no "
            f"answer. Rotate the video {TURNS[turn_deg]}, and run the command again.",
            stacklevel=3,
        )
