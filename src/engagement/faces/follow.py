"""Following one person's face through a clip, with any detector."""

from collections.abc import Iterable

import cv2
import numpy as np

from engagement.faces.boxes import overlaps
from engagement.faces.detector import Detector
from engagement.faces.people import (
    MIN_PRESENCE,
    OPENING_SHARE,
    Appearance,
    Sightings,
    choose_person,
    typical_side_px,
)
from engagement.faces.search import TIGHT, WIDE, ClipSearch
from engagement.faces.track import FaceTrack

WORKING_SHORT_SIDE_PX = 540  # reached by a whole factor, which OpenCV reduces by fastest
MAX_GAIN = 4
SMALL_FACE_INTERVAL_FRAMES = 4
SAME_FACE_OVERLAP = 0.6  # of the smaller box


def follow_face(frames: Iterable[np.ndarray], detector: Detector) -> FaceTrack:
    """Follow one face through uint8 (height, width, 3) RGB frames, which are read once.

    A frame that is the same object as the one before it is not searched again.
    """
    images: list[np.ndarray] = []
    image_of_frame, sizes_px = [], []
    previous = working_size_px = None
    for frame in frames:
        size_px = np.array(frame.shape[1::-1])
        if working_size_px is None:
            working_size_px = size_px // max(1, round(size_px.min() / WORKING_SHORT_SIDE_PX))
        if frame is not previous:
            image = detector.prepare(frame)
            images.append(cv2.resize(image, working_size_px, interpolation=cv2.INTER_AREA))
        previous = frame
        image_of_frame.append(len(images) - 1)
        sizes_px.append(size_px)
    if working_size_px is None:
        raise ValueError("There are no frames to follow a face through")

    _brighten(images)
    person = _Follower(ClipSearch(images, detector)).follow()
    boxes_by_frame = {
        frame: person[image] / np.tile(working_size_px, 2)
        for frame, image in enumerate(image_of_frame)
        if image in person
    }
    return FaceTrack.from_sightings(boxes_by_frame, np.array(sizes_px))


def _brighten(images: list[np.ndarray]) -> None:
    """Scale a dim clip up in place by a whole gain: both detectors miss faces of low contrast."""
    brightest = max(int(image.max()) for image in images)
    gain = min(MAX_GAIN, 255 // max(brightest, 1))
    if gain > 1:
        for image in images:
            image *= gain


class _Follower:
    """Traces every face that it comes across, so that it can tell the followed one from others."""

    def __init__(self, search: ClipSearch) -> None:
        self._search = search
        self._frame_count = len(search.images)
        self._runs: list[Appearance] = []
        self._person: Sightings = {}

    def follow(self) -> Sightings:
        # These are surveyed even without a miss, in case the first face found is the wrong one.
        last = self._frame_count - 1
        checks = {int(last * share) for share in (0, OPENING_SHARE / 2, OPENING_SHARE, 1)}
        unsurveyed = set(range(self._frame_count))
        while pending := unsurveyed - (self._person.keys() - checks):
            unsurveyed.remove(frame := min(pending))
            self._survey(frame)
        return self._person

    def _survey(self, frame: int) -> None:
        """Trace the frame's new faces, from the largest down to the smallest that matter."""
        bands_px = self._search.size_bands_px()
        if frame % SMALL_FACE_INTERVAL_FRAMES:
            bands_px = bands_px[:-1]  # most of the cost; tracing fills in the frames between
        for band_px in bands_px:
            if band_px[1] < self._smallest_side_of_interest_px(frame):
                return
            for rough_box in self._search.all_over(frame, band_px):
                if self._is_known(frame, rough_box):
                    continue
                box = self._search.verified(frame, rough_box)
                if box is not None and not self._is_known(frame, box):
                    self._trace(frame, box)

    def _smallest_side_of_interest_px(self, frame: int) -> float:
        """Only a larger face can displace the person, who may come back at half the size."""
        stays = len(self._person) >= MIN_PRESENCE * self._frame_count
        if not (stays and any(run.moves for run in self._runs)):
            return 0
        return typical_side_px(self._person) / (1 if frame in self._person else 2)

    def _trace(self, frame: int, box: np.ndarray) -> None:
        """Follow a face both ways. A miss ends a run, as the next face there may be another's."""
        sightings = {frame: box}
        sightings |= self._walk(range(frame + 1, self._frame_count), box)
        sightings |= self._walk(range(frame - 1, -1, -1), box)
        frames = np.array(sorted(sightings))
        for run in np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1):
            run_sightings = {frame: sightings[frame] for frame in run.tolist()}
            self._runs.append(Appearance.describe(run_sightings, self._search.images))
        self._person = choose_person(self._runs, self._frame_count)

    def _walk(self, frames: range, box: np.ndarray) -> Sightings:
        """Search each frame near the last box, until the face turns out to be traced already."""
        sightings: Sightings = {}
        found: np.ndarray | None = box
        for frame in frames:
            if found is not None:
                found = self._search.near(frame, box, TIGHT)
            if found is None:
                found = self._search.near(frame, box, WIDE)
            if found is not None:
                if self._is_known(frame, found):
                    break
                sightings[frame] = box = found
        return sightings

    def _is_known(self, frame: int, box: np.ndarray) -> bool:
        known = (run.sightings[frame] for run in self._runs if frame in run.sightings)
        return any(overlaps(box, other, of_smaller=True) > SAME_FACE_OVERLAP for other in known)
