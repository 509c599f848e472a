"""The two ways to search a clip's frames: near a known box, and all over."""

from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from engagement.faces.boxes import centres, cut_out, sides, squares
from engagement.faces.detector import Detector


class Reach(NamedTuple):
    """How far from a box to search, in units of the box's side."""

    window: float
    size_ratio: float
    shift: float


# Most faces barely move, and the tight search costs half as much. Its window would cut off a face
# that moved further, and so bias the box. Two faces side by side are a whole unit apart.
TIGHT = Reach(window=1.4, size_ratio=1.25, shift=0.07)
WIDE = Reach(window=1.9, size_ratio=1.45, shift=0.6)

WORKING_SHORT_SIDE_PX = 540  # reached by a whole factor, which OpenCV reduces by fastest
SMALLEST_FACE_PX = 20.0
CELL_PX = 8  # averaging a cell removes sensor noise
CHANGED_GREY_LEVELS = 12


def working_size_px(frame: np.ndarray) -> tuple[int, int]:
    """The width and height at which faces are searched for."""
    height, width = frame.shape[:2]
    factor = max(1, round(min(height, width) / WORKING_SHORT_SIDE_PX))
    return width // factor, height // factor


def thumbnail(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """float32 (height, width, channels) of a grey or colour image."""
    small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return np.atleast_3d(small).astype(np.float32)


class ClipSearch:
    """Searches `images`, which `detector` has prepared and which all have one size."""

    def __init__(self, images: list[np.ndarray], detector: Detector) -> None:
        self.images = images
        self._detector = detector
        self._cells: dict[int, np.ndarray] = {}
        self._scanned_cells: dict[float, np.ndarray] = {}

    def size_bands_px(self) -> list[tuple[float, float]]:
        """Octaves of face size, largest first. Each costs about four times the one before."""
        short_side_px = min(self.images[0].shape[:2])
        side_px = max(SMALLEST_FACE_PX, self._detector.settings.min_face_share * short_side_px)
        bands = []
        while side_px < short_side_px:
            bands.append((side_px, 2 * side_px))
            side_px *= 2
        return bands[::-1]

    def near(self, frame: int, box: np.ndarray, reach: Reach) -> np.ndarray | None:
        """The face closest to `box`, if there is one of about its place and size."""
        side_px = float(sides(box))
        window, offset = cut_out(self.images[frame], squares(box, reach.window))
        sizes_px = side_px / reach.size_ratio, side_px * reach.size_ratio
        faces = self._detector.find(window, *sizes_px) + offset
        shifts = np.linalg.norm(centres(faces) - centres(box), axis=1) / side_px
        shifts += np.abs(np.log(sides(faces) / side_px)) / 2  # half goes to each edge
        return faces[shifts.argmin()] if (shifts < reach.shift).any() else None

    def all_over(self, frame: int, band_px: tuple[float, float]) -> np.ndarray:
        """Rough boxes (faces, 4) in one size band, where the picture is new to that band."""
        region = self._take_changed_region(frame, band_px)
        if region is None:
            return np.empty((0, 4))
        window, offset = cut_out(self.images[frame], region)
        return self._detector.scan(window, *band_px) + offset

    def verified(self, frame: int, rough_box: np.ndarray) -> np.ndarray | None:
        """The exact box of the face at `rough_box`, if it passes the detector's stricter test."""
        box = self.near(frame, rough_box, WIDE)
        return box if box is not None and self._detector.verify(self.images[frame], box) else None

    def _take_changed_region(self, frame: int, band_px: tuple[float, float]) -> np.ndarray | None:
        """The box around all that changed since this band scanned it, now marked as scanned.

        This is why an empty room costs one scan rather than one for each frame.
        """
        height, width = self.images[frame].shape[:2]
        if frame not in self._cells:
            self._cells[frame] = thumbnail(self.images[frame], width // CELL_PX, height // CELL_PX)
        cells = self._cells[frame]
        scanned = self._scanned_cells.setdefault(band_px[0], np.full_like(cells, np.inf))
        # Numpy is slow to reduce along so short an axis, so the channels are taken one by one.
        changed = (
            reduce(np.maximum, np.abs(cells - scanned).transpose(2, 0, 1)) > CHANGED_GREY_LEVELS
        )
        if not changed.any():
            return None
        np.copyto(scanned, cells, where=changed[..., None])
        left, top, columns, rows = cv2.boundingRect(changed.astype(np.uint8))
        margin_px = band_px[1] * np.array([-1, -1, 1, 1]) / 2
        return np.array([left, top, left + columns, top + rows]) * CELL_PX + margin_px
