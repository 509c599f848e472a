"""Finding the tiles of a gallery, from the straight edges around each face."""

from itertools import product

import cv2
import numpy as np

from engagement.faces.boxes import centres, extents, holds, sides

STEP_LEVELS = 2
CANDIDATES = 5  # for each side of a tile
BORDER_SCORE, MIN_SIDE_SCORE, MIN_SCORE = 0.9, 0.2, 0.5
USUAL_SHAPES = np.array([16 / 9, 4 / 3, 3 / 2, 1, 3 / 4, 9 / 16])
WIDEST_SHAPE = 2.4
SHAPE_BONUS, SIZE_BONUS, AREA_PENALTY = 0.1, 0.2, 0.05


def find_tiles(frame: np.ndarray, faces: np.ndarray) -> list[np.ndarray | None]:
    """For each of the boxes (faces, 4), the rectangle of straight edges that holds it alone."""
    picture = frame.astype(np.int16)
    edges = _Edges(picture), _Edges(picture.transpose(1, 0, 2))
    options = [_rectangles(edges, face, np.delete(faces, n, 0)) for n, face in enumerate(faces)]
    # A gallery's tiles are of one size, which tells a weak border from a door behind someone.
    favourites = np.array([extents(own[scores.argmax()]) for own, scores in options if len(own)])
    tiles: list[np.ndarray | None] = []
    for own, scores in options:
        if not len(own):
            tiles.append(None)
            continue
        is_alike = (np.abs(extents(own)[:, None] - favourites) <= 3).all(axis=2)
        tiles.append(own[(scores + SIZE_BONUS * is_alike.mean(axis=1)).argmax()])
    return tiles


class _Edges:
    """Where a picture (rows, columns, 3) has sharp vertical steps. Step x lies before column x."""

    def __init__(self, picture: np.ndarray) -> None:
        steps = np.abs(np.diff(picture, axis=1, prepend=picture[:, :1], append=picture[:, -1:]))
        strength = np.maximum(np.maximum(steps[..., 0], steps[..., 1]), steps[..., 2])
        around = cv2.dilate(strength, np.array([[1, 0, 0, 0, 1]], np.uint8))
        is_sharp = (strength >= STEP_LEVELS) & (strength > around)
        self._counts = cv2.integral(is_sharp.astype(np.uint8))
        self._counts = np.diff(self._counts, axis=1)
        self.last = picture.shape[1]

    def score(self, x: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        """From 0 to 1: the share of a line that is an edge, between two rows and right across."""
        own = (self._counts[bottom, x] - self._counts[top, x]) / np.maximum(bottom - top, 1)
        across = self._counts[-1, x] / (len(self._counts) - 1)
        return np.where((x == 0) | (x == self.last), BORDER_SCORE, 0.6 * own + 0.4 * across)


def _rectangles(
    edges: tuple[_Edges, _Edges], face: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The boxes (n, 4) that could be this face's tile, and their scores (n,)."""
    limits = np.array([edges[0].last, edges[1].last])
    inner = (np.tile(centres(face), 2) + np.array([-1, -1, 1, 1]) * 0.3 * sides(face)).astype(int)
    inner = inner.clip(0, np.tile(limits, 2))
    offsets = centres(others) - centres(face)
    choices = []
    for side in range(4):
        axis, sign = side % 2, 1 if side > 1 else -1
        is_in_line = (np.abs(offsets[:, 1 - axis]) < sides(face)) & (sign * offsets[:, axis] > 0)
        reach = np.abs(offsets[is_in_line, axis]).min(initial=6 * sides(face))
        places = (inner[side] + sign * np.arange(int(reach))).clip(0, limits[axis])
        places = np.unique(places if len(places) else inner[side])
        scores = edges[axis].score(places, inner[1 - axis], inner[3 - axis])
        choices.append(places[np.argsort(-scores, kind="stable")[:CANDIDATES]])
    boxes = np.array(list(product(*choices)))
    left, top, right, bottom = boxes.T
    by_side = np.array(
        [
            edges[0].score(left, top, bottom),
            edges[1].score(top, left, right),
            edges[0].score(right, top, bottom),
            edges[1].score(bottom, left, right),
        ]
    )
    width, height = np.maximum(extents(boxes), 1).T
    is_shared = holds(boxes, centres(others)[:, None]).any(axis=0)
    is_inner = (boxes > 0).T & (boxes < np.tile(limits, 2)).T
    inner_scores = (by_side * is_inner).sum(axis=0) / np.maximum(is_inner.sum(axis=0), 1)
    is_tile = (by_side.min(axis=0) > MIN_SIDE_SCORE) & (inner_scores > MIN_SCORE)
    is_tile &= ~is_shared & (np.abs(np.log(width / height)) < np.log(WIDEST_SHAPE))
    is_usual = (np.abs(width / height / USUAL_SHAPES[:, None] - 1) < 0.025).any(axis=0)
    scores = by_side.mean(axis=0) + SHAPE_BONUS * is_usual - AREA_PENALTY * np.log(width * height)
    return boxes[is_tile], scores[is_tile]
