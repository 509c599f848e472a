"""One person through a stretch of a recording, as every stream is shown them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

_SAME_TIME_S = 1e-5


class State(IntEnum):
    ABSENT = 0
    PRESENT = 1
    FROZEN = 2
    REPLACED = 3
    """Someone else is in their place."""
    UNKNOWN = 4
    """Nobody has been seen at all, so a stream's own detector is free to try."""


class Guide(NamedTuple):
    """What is known of a person in each of a stream's frames."""

    boxes: np.ndarray
    """(frames, 4): roughly their face, in pixels. NaN where any face will do."""
    present: np.ndarray
    """bool (frames,)"""
    possible: np.ndarray
    """bool (frames,): also as they come or go, between two looks at them."""

    @classmethod
    def to_anyone(cls, frames: int) -> Self:
        return cls(np.full((frames, 4), np.nan), np.zeros(frames, bool), np.ones(frames, bool))


@dataclass(frozen=True)
class Person:
    """Boxes are left, top, right and bottom in pixels of the whole frame."""

    times_s: np.ndarray
    """float64 (looks,), increasing: when they were looked for."""
    states: np.ndarray
    """uint8 (looks,): a `State` for each."""
    boxes: np.ndarray
    """float32 (looks, 4): their face, or where it was at the nearest time. NaN for nobody."""
    scene: np.ndarray
    """int (4,): their tile or surroundings. Zeros stand for the whole frame."""

    @classmethod
    def nobody(cls, times_s: np.ndarray, state: State) -> Self:
        boxes = np.full((len(times_s), 4), np.nan, np.float32)
        return cls(times_s, np.full(len(times_s), state, np.uint8), boxes, np.zeros(4, int))

    @property
    def is_seen(self) -> np.ndarray:
        """bool (looks,)"""
        return (self.states == State.PRESENT) | (self.states == State.FROZEN)

    @property
    def usual_box(self) -> np.ndarray:
        """(4,)"""
        return np.median(self.boxes[self.is_seen] if self.is_seen.any() else self.boxes, axis=0)

    def in_state(self, state: State, times_s: np.ndarray) -> np.ndarray:
        """bool (times,): whether either of the two nearest looks found this."""
        return (self._around(times_s) == state).any(axis=0)

    def guide(self, times_s: np.ndarray) -> Guide:
        """Its boxes are in pixels of the scene."""
        boxes = np.column_stack([np.interp(times_s, self.times_s, edge) for edge in self.boxes.T])
        states, shown = self._around(times_s), ~self.hidden(times_s)
        is_seen = (states == State.PRESENT) | (states == State.FROZEN)
        possible = (is_seen | (states == State.UNKNOWN)).any(axis=0)
        return Guide(boxes - self.offset, is_seen.all(axis=0) & shown, possible & shown)

    def hidden(self, times_s: np.ndarray) -> np.ndarray:
        """bool (times,): frames that no model may see, of someone else or of a frozen picture."""
        hides_frozen = (self.states == State.PRESENT).any()
        replaced, frozen = (self.in_state(own, times_s) for own in (State.REPLACED, State.FROZEN))
        return replaced | (frozen & hides_frozen)

    @property
    def offset(self) -> np.ndarray:
        """(4,): from a box in the scene to the same box in the frame."""
        return np.tile(self.scene[:2], 2)

    def _around(self, times_s: np.ndarray) -> np.ndarray:
        """(2, times): the states at the looks before and after each time."""
        before = self.times_s.searchsorted(times_s + _SAME_TIME_S) - 1
        after = self.times_s.searchsorted(times_s - _SAME_TIME_S)
        return self.states.take([before, after], mode="clip")
