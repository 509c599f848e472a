"""Geometry of boxes: float arrays (..., 4) of left, top, right and bottom, in pixels."""

import numpy as np


def centres(boxes: np.ndarray) -> np.ndarray:
    """(..., 2): x and y."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def extents(boxes: np.ndarray) -> np.ndarray:
    """(..., 2): width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def sides(boxes: np.ndarray) -> np.ndarray:
    """(...): the longer side, which is what "the size of a face" means throughout."""
    return extents(boxes).max(axis=-1)


def squares(boxes: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """Squares with the same centres, and `scale` times the longer side."""
    half_side = sides(boxes)[..., None] * scale / 2
    return np.concatenate([centres(boxes) - half_side, centres(boxes) + half_side], axis=-1)


def holds(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(...): whether each box has its point (..., 2) inside it. The arguments broadcast."""
    return np.asarray(((points > boxes[..., :2]) & (points < boxes[..., 2:])).all(axis=-1))


def overlaps(first: np.ndarray, second: np.ndarray, *, of_smaller: bool = False) -> np.ndarray:
    """Intersection over union, or over the smaller area. The arguments broadcast."""
    starts = np.maximum(first[..., :2], second[..., :2])
    ends = np.minimum(first[..., 2:], second[..., 2:])
    shared = (ends - starts).clip(min=0).prod(axis=-1)
    areas = extents(first).prod(axis=-1), extents(second).prod(axis=-1)
    return shared / (np.minimum(*areas) if of_smaller else areas[0] + areas[1] - shared)


def cut_out(image: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of `image` under `box`, never empty, and the offset (4,) of boxes found in it."""
    size = np.array(image.shape[1::-1])
    left, top = start = np.floor(box[:2]).clip(0, size - 1).astype(int)
    right, bottom = np.ceil(box[2:]).clip(start + 1, size).astype(int)
    return image[top:bottom, left:right], np.array([left, top, left, top])
