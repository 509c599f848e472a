"""A detector's own boxes for one person's face, through a clip."""

from collections.abc import Iterable

import cv2
import numpy as np

from engagement.faces.boxes import centres, cut_out, overlaps, sides, squares
from engagement.faces.detector import Detector
from engagement.faces.people.census import LOOKS_PER_S, Census
from engagement.faces.person import Guide
from engagement.faces.search import TIGHT, WIDE, ClipSearch, working_size_px
from engagement.faces.track import FaceTrack

MAX_GAIN = 4
SMALL_FACE_INTERVAL_FRAMES = 4
MAX_GUIDED_SURVEYS = 8
SAME_FACE_OVERLAP = 0.3  # intersection over union, of the squares around two boxes
SAME_PLACE_SIDES = 0.15

Sightings = dict[int, np.ndarray]
"""A box for each frame in which the face was seen."""


def follow_face(
    frames: Iterable[np.ndarray], detector: Detector, guide: Guide | None = None
) -> FaceTrack:
    """Follow one face through uint8 (height, width, 3) RGB frames, which are read once.

    `guide` says whose. Without one, the person is chosen from these frames. A frame that is the
    same object as the one before it is not searched again.
    """
    images: list[np.ndarray] = []
    reduced, image_of_frame, sizes_px = [], [], []
    previous = size_px = None
    for frame in frames:
        size_px = working_size_px(frame) if size_px is None else size_px
        if frame is not previous:
            images.append(
                cv2.resize(detector.prepare(frame), size_px, interpolation=cv2.INTER_AREA)
            )
            if not guide:
                reduced.append(cv2.resize(frame, size_px, interpolation=cv2.INTER_AREA))
        previous = frame
        image_of_frame.append(len(images) - 1)
        sizes_px.append(frame.shape[1::-1])
    if size_px is None:
        raise ValueError("There are no frames to follow a face through")

    if guide:
        boxes = guide.boxes * np.tile(np.divide(size_px, sizes_px), 2)
        firsts = np.unique(image_of_frame, return_index=True)[1]
        guide = Guide(boxes[firsts], guide.present[firsts], guide.possible[firsts])
    else:
        guide = _choose(reduced)
    _brighten(images, guide)
    sightings = _Follower(ClipSearch(images, detector), guide).follow()
    sightings |= _stand_ins(sightings, guide, is_square=detector.settings.gives_squares)
    boxes_by_frame = {
        frame: sightings[image] / np.tile(size_px, 2)
        for frame, image in enumerate(image_of_frame)
        if image in sightings
    }
    return FaceTrack.from_sightings(boxes_by_frame, np.array(sizes_px))


def _choose(frames: list[np.ndarray]) -> Guide:
    census, times_s = Census(), np.arange(len(frames)) / LOOKS_PER_S
    people = census.take(frames, times_s)
    person = people[census.choose(people) or 0]
    guide = person.guide(times_s)
    return guide._replace(boxes=guide.boxes + person.offset)


def _brighten(images: list[np.ndarray], guide: Guide) -> None:
    """Scale a dim face up in place by a whole gain: both detectors miss faces of low contrast."""
    seen = zip(images, guide.boxes, guide.present, strict=True)
    faces = [cut_out(image, squares(box, 1.5))[0] for image, box, present in seen if present]
    brightest = max(int(part.max()) for part in faces or images)
    gain = min(MAX_GAIN, 255 // max(brightest, 1))
    if gain > 1:
        for image in images:
            cv2.convertScaleAbs(image, image, gain)


class _Follower:
    """Finds the face once in a whole frame, and from then on looks near its last box."""

    def __init__(self, search: ClipSearch, guide: Guide) -> None:
        self._search, self._guide = search, guide
        self._is_guided = not np.isnan(guide.boxes).any()

    def follow(self) -> Sightings:
        frames = np.flatnonzero(self._guide.possible).tolist()
        for place, frame in enumerate(frames[: MAX_GUIDED_SURVEYS if self._is_guided else None]):
            if (box := self._survey(frame)) is not None:
                later, earlier = frames[place + 1 :], frames[:place][::-1]
                return {frame: box} | self._walk(later, box) | self._walk(earlier, box)
        return self._walk(frames, None) if self._is_guided else {}

    def _survey(self, frame: int) -> np.ndarray | None:
        """The largest face in the frame that may be the person's."""
        bands_px = self._search.size_bands_px()
        if self._is_guided:
            side_px = sides(self._guide.boxes[frame])
            bands_px = [band for band in bands_px if band[0] / 1.6 < side_px < band[1] * 1.6]
        elif frame % SMALL_FACE_INTERVAL_FRAMES:
            bands_px = bands_px[:-1]  # most of the cost
        for band_px in bands_px:
            for rough_box in self._search.all_over(frame, band_px):
                if self._own(frame, rough_box) is not None:
                    box = self._own(frame, self._search.verified(frame, rough_box))
                    if box is not None:
                        return box
        return None

    def _walk(self, frames: list[int], last: np.ndarray | None) -> Sightings:
        sightings: Sightings = {}
        found = last
        for frame in frames:
            if found is not None:
                found = self._own(frame, self._search.near(frame, found, TIGHT))
            if found is None and self._own(frame, last) is not None:
                assert last is not None
                found = self._own(frame, self._search.near(frame, last, WIDE))
            elif found is None:
                found = self._own(frame, self._search.near(frame, self._guide.boxes[frame], WIDE))
            if found is None and not self._is_guided:
                found = self._survey(frame)
            if found is not None:
                sightings[frame] = last = found
        return sightings

    def _own(self, frame: int, box: np.ndarray | None) -> np.ndarray | None:
        """The box, unless it is someone else's."""
        if box is None or not self._is_guided:
            return box
        is_own = overlaps(squares(box), squares(self._guide.boxes[frame])) > SAME_FACE_OVERLAP
        return box if is_own else None


def _stand_ins(sightings: Sightings, guide: Guide, *, is_square: bool) -> Sightings:
    """Boxes for a head that is there, but too tilted, turned or covered for the detector."""
    stand_ins = {}
    for frame in np.flatnonzero(guide.present).tolist():
        if frame in sightings:
            continue
        box = guide.boxes[frame]
        stand_ins[frame] = squares(box) if is_square else box
        if sightings:  # The nearest box keeps the detector's framing, and moves with the head.
            nearest = min(sorted(sightings), key=lambda other: abs(other - frame))
            shift = centres(box) - centres(guide.boxes[nearest])
            is_far = np.linalg.norm(shift) > SAME_PLACE_SIDES * sides(box)
            stand_ins[frame] = sightings[nearest] + np.tile(shift, 2) * is_far
    return stand_ins
