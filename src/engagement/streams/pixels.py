"""The one way from frames, boxes and a recipe to the pixels that a network sees."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from engagement.streams.effects import Recipe, Region, make_effect, move_box

# Clips run side by side, one to a core.
cv2.setNumThreads(1)


def render_frames(
    frames: Iterable[np.ndarray],
    boxes: np.ndarray | None,
    size: int,
    margin: float = 0.0,
    recipe: Recipe | None = None,
) -> Iterator[np.ndarray]:
    """Augment, crop and resize each frame to uint8 (size, size, 3).

    `boxes` is (frames, 4) in pixels of the frames before augmentation, or None for whole frames.
    A frame that is the same object as the one before, with the same box, gives the same object.
    """
    effect = previous = picture = None
    for number, frame in enumerate(frames):
        same_box = boxes is None or np.array_equal(boxes[number], boxes[number - 1])
        if picture is None or frame is not previous or not same_box:
            previous = frame
            box = None if boxes is None else boxes[number]
            if recipe:
                effect = effect or make_effect(recipe, frame)
                box = None if box is None else move_box(recipe, box, *frame.shape[:2])
            region = np.s_[:, :] if box is None else region_of(frame, box, margin)
            picture = resize(effect(frame, region) if effect else frame[region], size)
        yield picture


def region_of(frame: np.ndarray, box: np.ndarray, margin: float) -> Region:
    """The part of a frame in a box grown by `margin` times its size on each side. Never empty."""
    limits = np.array(frame.shape[1::-1])
    growth = (box[2:] - box[:2]) * margin
    left, top = start = np.clip(np.round(box[:2] - growth), 0, limits - 1).astype(int)
    right, bottom = np.clip(np.round(box[2:] + growth), start + 1, limits).astype(int)
    return np.s_[top:bottom, left:right]


def resize(picture: np.ndarray, size: int) -> np.ndarray:
    # Area averaging is OpenCV's antialiased filter, but only where both sides shrink.
    height, width = picture.shape[:2]
    shrunk = cv2.resize(
        picture, (min(width, size), min(height, size)), interpolation=cv2.INTER_AREA
    )
    return cv2.resize(shrunk, (size, size), interpolation=cv2.INTER_CUBIC)
