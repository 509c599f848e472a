"""Cutting a turned square out of a frame."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

MAX_OVERSAMPLING = 4


class Crop(NamedTuple):
    """A turned square in a frame. Places are complex numbers, x + iy in pixels."""

    centre: complex
    edge: complex
    """The top edge, from left to right."""

    @classmethod
    def around(cls, box: np.ndarray, scale: float, level: complex = 1) -> Self:
        """`scale` times the box's longer side, with the direction `level` made horizontal."""
        left, top, right, bottom = box.tolist()
        side = scale * max(right - left, bottom - top)
        return cls(complex(left + right, top + bottom) / 2, side * np.exp(1j * np.angle(level)))

    def cut(self, frame: np.ndarray, side_px: int) -> tuple[np.ndarray, np.ndarray]:
        """uint8 (side_px, side_px, 3), and the matrix (2, 3) from its pixels to the frame's."""
        step, corner = self.edge / side_px, self.centre - self.edge * (0.5 + 0.5j)
        back = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = side_px, side_px
        return cv2.warpAffine(frame, back, size, None, flags, cv2.BORDER_REPLICATE), back

    def shrunk(self, frame: np.ndarray, side_px: int) -> np.ndarray:
        """As the pixels of `cut`, but averaged, so that fine detail does not flicker."""
        # Interpolation averages two pixels already.
        factor = min(math.ceil(abs(self.edge) / side_px / 2), MAX_OVERSAMPLING)
        pixels, _ = self.cut(frame, factor * side_px)
        return cv2.resize(pixels, (side_px, side_px), interpolation=cv2.INTER_AREA)

    def change_to(self, other: Self) -> float:
        """How far apart the crops are in place, size or angle, as a share of the side."""
        return max(abs(other.centre - self.centre), abs(other.edge - self.edge)) / abs(self.edge)
