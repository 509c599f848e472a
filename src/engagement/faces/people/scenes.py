"""Deciding how much of the frame each person's streams see."""

from functools import cache

import numpy as np

from engagement.faces.boxes import centres, extents, overlaps, sides
from engagement.faces.people.roster import IN_SCENE, Member
from engagement.faces.people.tiles import find_tiles
from engagement.faces.person import Person

BYSTANDER_SIZE = 0.5  # Behind a face that is twice as large, someone is part of the room.
SURROUNDINGS = np.array([-1.8, -1.2, 1.8, 1.5])  # in sides of the face, as a webcam would frame it


class Scenes:
    """A scene stays put for as long as the same people are there, and the face is inside it."""

    def __init__(self) -> None:
        self._company: set[tuple[int, bool]] = set()

    def update(self, people: dict[Member, Person], frames: list[np.ndarray]) -> None:
        """Set each member's `scene` for one stretch."""
        company = {(member.key, member.is_alive) for member in people}
        has_newcomers, self._company = not company <= self._company, company
        counts = sum(person.is_seen.astype(int) for person in people.values())

        @cache
        def tiles_in(frame: int) -> dict[Member, np.ndarray | None]:
            there = [member for member, person in people.items() if person.is_seen[frame]]
            faces = np.array([people[member].boxes[frame] for member in there])
            if len(there) < 2:
                return dict.fromkeys(there)
            return dict(zip(there, find_tiles(frames[frame], faces), strict=True))

        for member, person in people.items():
            box = person.usual_box
            if member.scene is not None and overlaps(box, member.scene, of_smaller=True) < IN_SCENE:
                member.scene = None
            if member.scene is not None and not has_newcomers:
                continue
            # The fullest frame, and of those a middle one, away from any fade.
            fullness = counts * person.is_seen
            fullest = np.flatnonzero(fullness == fullness.max())
            tiles = tiles_in(int(fullest[len(fullest) // 2]))
            others = [other for other in tiles if other is not member]
            rivals = [o for o in others if sides(people[o].usual_box) > BYSTANDER_SIZE * sides(box)]
            # Beside a speaker, small faces in tiles of their own are a strip of thumbnails.
            has_strip = any(other.is_alive and tiles[other] is not None for other in others)
            if tiles[member] is not None and (rivals or has_strip):
                member.scene = tiles[member]
            elif any(rival.is_alive for rival in rivals):
                member.scene = _surroundings(box, np.array(frames[0].shape[1::-1]))


def _surroundings(face: np.ndarray, size_px: np.ndarray) -> np.ndarray:
    """A box (4,) around a head and shoulders, moved to lie inside a frame of this size."""
    box = np.tile(centres(face), 2) + SURROUNDINGS * sides(face)
    extent = np.minimum(extents(box), size_px)
    start = box[:2].clip(0, size_px - extent)
    return np.concatenate([start, start + extent])
