"""Deciding which sightings of a face are one person, and which person to follow."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from engagement.faces.boxes import centres, cut_out, sides
from engagement.faces.search import thumbnail

Sightings = dict[int, np.ndarray]
"""A box for each frame in which a face was seen."""

PATCH_PX = 16
STILL_GREY_LEVELS = 1.0  # mean change of a patch; noise and compression stay below it
LOOK_WEIGHT = 10.0  # a correlation that is 0.1 lower counts as much as another seat
MIN_PRESENCE = 0.25  # of the frames of whoever is seen most
OPENING_SHARE = 0.25  # of the clip


@dataclass(frozen=True)
class Appearance:
    """One face in consecutive frames."""

    sightings: Sightings
    look: np.ndarray
    """The mean picture of the face, with zero mean and unit length."""
    moves: bool
    """False for a part of the background, such as a poster."""

    @classmethod
    def describe(cls, sightings: Sightings, images: list[np.ndarray]) -> Self:
        frames = sorted(sightings)
        some_frames = frames[:: len(frames) // 8 + 1]
        look = np.mean([_patch(images[frame], sightings[frame]) for frame in some_frames], axis=0)
        box = sightings[frames[len(frames) // 2]]
        place = np.array([_patch(image, box) for image in images[:: len(images) // 12 + 1]])
        changes = np.abs(place - np.median(place, axis=0)).mean(axis=1)
        # A quantile, because someone may pass in front of the poster.
        moves = bool(np.quantile(changes, 0.8) > STILL_GREY_LEVELS)
        return cls(sightings, look / max(float(np.linalg.norm(look)), 1e-6), moves)


def choose_person(runs: list[Appearance], frame_count: int) -> Sightings:
    """The largest of the people who stay a while and are there from about the start."""
    people = _join_runs([run for run in runs if run.moves] or runs)
    if not people:
        return {}
    most_frames = max(map(len, people))
    people = [person for person in people if len(person) >= MIN_PRESENCE * most_frames]
    opening_end = min(map(min, people)) + OPENING_SHARE * frame_count
    return max((person for person in people if min(person) <= opening_end), key=typical_side_px)


def typical_side_px(sightings: Sightings) -> float:
    return float(np.median(sides(np.array(list(sightings.values())))))


def _join_runs(runs: list[Appearance]) -> list[Sightings]:
    """Join the most alike runs first. Faces seen in the same frame are never one person."""
    owners = list(range(len(runs)))
    people = {owner: dict(run.sightings) for owner, run in enumerate(runs)}
    pairs = combinations(range(len(runs)), 2)
    for first, second in sorted(pairs, key=lambda pair: _distance(runs[pair[0]], runs[pair[1]])):
        kept, merged = owners[first], owners[second]
        if people[kept].keys().isdisjoint(people[merged]):
            people[kept] |= people.pop(merged)
            owners = [kept if owner == merged else owner for owner in owners]
    return list(people.values())


def _distance(first: Appearance, second: Appearance) -> float:
    """How unlikely it is that one run continues the other, by place, size and look."""
    earlier, later = sorted([first.sightings, second.sightings], key=min)
    ends = np.array([earlier[max(earlier)], later[min(later)]])
    shift = np.linalg.norm(np.diff(centres(ends), axis=0)) / sides(ends).mean()
    octaves = np.ptp(np.log2(sides(ends)))
    return float(min(shift, 1) + octaves + LOOK_WEIGHT * (1 - first.look @ second.look))


def _patch(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A flat thumbnail less its mean, so that a change of exposure counts for little."""
    patch = thumbnail(cut_out(image, box)[0], PATCH_PX, PATCH_PX).ravel()
    return patch - patch.mean()
