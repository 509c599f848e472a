"""Face detection with OpenCV's Haar cascades."""

from pathlib import Path

import cv2
import cv2.data
import numpy as np

from engagement.faces.boxes import cut_out, sides, squares
from engagement.faces.detector import DETECTORS
from engagement.faces.settings import HaarSettings

# A face gives hits over a range of sizes about 1.6 wide, so a scan can skip most of them.
SCAN_SCALE_FACTOR = 1.25
VERIFY_NEIGHBOURS = 5
DENSE_SIDE_PX = 48


@DETECTORS.register("haar", HaarSettings)
class HaarDetector:
    """A `Detector` on the default frontal-face cascade."""

    def __init__(self, settings: HaarSettings, device: str = "cpu") -> None:
        self.settings = settings
        self._cascade = _load_cascade("haarcascade_frontalface_default.xml")
        # Trained separately, so it is seldom fooled by the same piece of background.
        self._second_opinion = _load_cascade("haarcascade_frontalface_alt2.xml")

    def prepare(self, frame: np.ndarray) -> np.ndarray:
        return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)

    def scan(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        return _detect(self._cascade, image, SCAN_SCALE_FACTOR, 1, min_side_px, max_side_px)

    def find(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        step, neighbours = self.settings.scale_factor, self.settings.min_neighbours
        return _detect_densely(self._cascade, image, step, neighbours, min_side_px, max_side_px)

    def verify(self, image: np.ndarray, box: np.ndarray) -> bool:
        patch, _ = cut_out(image, squares(box, 1.5))
        side_px = float(sides(box))
        faces = _detect_densely(
            self._second_opinion, patch, 1.1, VERIFY_NEIGHBOURS, side_px / 1.5, side_px * 1.5
        )
        return len(faces) > 0


def _load_cascade(name: str) -> cv2.CascadeClassifier:
    # Python reads the file, because on Windows OpenCV cannot open a path with an accent.
    text = (Path(cv2.data.haarcascades) / name).read_text(encoding="utf-8")
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade


def _detect_densely(
    cascade: cv2.CascadeClassifier,
    grey: np.ndarray,
    scale_factor: float,
    min_neighbours: int,
    min_side_px: float,
    max_side_px: float,
) -> np.ndarray:
    """Enlarge small faces, for which OpenCV tries only a quarter of the positions."""
    zoom = 2 if min_side_px < DENSE_SIDE_PX else 1
    large = cv2.resize(grey, None, fx=zoom, fy=zoom)
    sides_px = min_side_px * zoom, max_side_px * zoom
    return _detect(cascade, large, scale_factor, min_neighbours, *sides_px) / zoom


def _detect(
    cascade: cv2.CascadeClassifier,
    grey: np.ndarray,
    scale_factor: float,
    min_neighbours: int,
    min_side_px: float,
    max_side_px: float,
) -> np.ndarray:
    hits = cascade.detectMultiScale(
        grey,
        scaleFactor=scale_factor,
        minNeighbors=min_neighbours,
        minSize=(int(min_side_px),) * 2,
        maxSize=(int(max_side_px),) * 2,
    )
    boxes = np.array(sorted(map(tuple, hits)), float).reshape(-1, 4)  # threads shuffle the order
    boxes[:, 2:] += boxes[:, :2]
    return boxes
