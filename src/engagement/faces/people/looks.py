"""What a head looks like: coarse colours and outlines, and no face recognition.

That tells whether the person in a seat has changed. It cannot find someone in another recording.
"""

from collections import deque

import cv2
import numpy as np

from engagement.faces.people.heads import Head

PORTRAIT_PX, PORTRAIT_SCALE = 32, 1.6  # of the head's side
# From the brow to the chin, with the hair on both sides. More would reach into the next tile.
COMPARED = np.s_[4:24, 4:28]
BANDS, QUANTILES = 5, 8
CHROMA_WEIGHT, COLOUR_WEIGHT = 3, 1.5
DIRECTIONS = np.arange(8, dtype=np.float32) * 2 * np.pi / 8
OUTLINE_CELLS = 8, BANDS
# Right, down and zoom. A head's box is this unsure, and more so than a person's look.
NUDGES = (0, 0, 1), (2, 0, 1), (-2, 0, 1), (0, 1.5, 1), (0, -1.5, 1), (0, 0, 1.1), (0, 0, 0.9)
REMEMBERED, NOVEL = 64, 0.17


def portrait(frame: np.ndarray, head: Head) -> np.ndarray:
    """uint8 (PORTRAIT_PX, PORTRAIT_PX, 3), with the eyes level."""
    return head.crop._replace(edge=head.crop.edge * PORTRAIT_SCALE).shrunk(frame, PORTRAIT_PX)


def look_of(picture: np.ndarray) -> np.ndarray:
    """float32 (n,) for a portrait. Looks of one person are mostly within 0.35 of each other."""
    # In logarithms, a change of exposure is an offset, which drops out.
    light = np.log(picture[COMPARED] + np.float32(20))
    grey = light @ np.full(3, 1 / 3, np.float32)

    middle = np.s_[:, 4:-4]
    tints = (light[middle][..., ::2] - grey[middle][..., None]) * CHROMA_WEIGHT
    bands = np.dstack([grey[middle] - grey[middle].mean(), tints]).reshape(BANDS, -1, 3)
    ranks = np.linspace(0, bands.shape[1] - 1, QUANTILES + 2).astype(int)[1:-1]
    colours = np.sort(bands, axis=1)[:, ranks] / np.sqrt(BANDS * QUANTILES)

    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    agreement = np.cos(angle[..., None] - DIRECTIONS).clip(min=0)
    edges = cv2.GaussianBlur(np.square(np.square(agreement)) * strength[..., None], (5, 5), 1.2)
    outlines = np.sqrt(cv2.resize(edges, OUTLINE_CELLS, interpolation=cv2.INTER_AREA))
    outlines /= max(float(np.linalg.norm(outlines)), 1e-6)
    return np.concatenate([COLOUR_WEIGHT * colours.ravel(), outlines.ravel()], dtype=np.float32)


def nudged_looks(pictures: list[np.ndarray]) -> np.ndarray:
    """(looks, n): of each portrait as it is, and slightly moved."""
    middle, size = (PORTRAIT_PX - 1) / 2, (PORTRAIT_PX, PORTRAIT_PX)
    moves = [
        np.array([[z, 0, middle * (1 - z) + x], [0, z, middle * (1 - z) + y]]) for x, y, z in NUDGES
    ]
    nudged = (cv2.warpAffine(picture, move, size) for picture in pictures for move in moves)
    return np.array(list(map(look_of, nudged)))


class Looks:
    """The latest different looks of one person."""

    def __init__(self) -> None:
        self._kept: deque[np.ndarray] = deque(maxlen=REMEMBERED)

    def add(self, look: np.ndarray) -> None:
        if not self._kept or self.distance(look[None]) > NOVEL:
            self._kept.append(look)

    def distance(self, looks: np.ndarray) -> float:
        """Between the closest two, of these (looks, n) and of those that are kept."""
        kept = np.array(self._kept)
        squares = (looks**2).sum(axis=1)[:, None] + (kept**2).sum(axis=1) - 2 * looks @ kept.T
        return float(np.sqrt(max(squares.min(), 0)))
