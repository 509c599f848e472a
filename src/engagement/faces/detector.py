"""What following a face needs from a detector."""

from typing import Protocol

import numpy as np

from engagement.faces.settings import DetectorSettings


class Detector(Protocol):
    """Finds faces in one image, and remembers nothing.

    Boxes are float (faces, 4): left, top, right and bottom in pixels of the image as given.
    """

    @property
    def settings(self) -> DetectorSettings: ...

    def prepare(self, frame: np.ndarray) -> np.ndarray:
        """The form of a uint8 (height, width, 3) RGB frame that the other methods take."""

    def scan(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        """Rough boxes that are worth a closer look. Cheap enough for a whole frame."""

    def find(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        """The boxes of faces of about these sizes."""

    def verify(self, image: np.ndarray, box: np.ndarray) -> bool:
        """A stricter test than `find`, which a face passes once before it is followed."""
