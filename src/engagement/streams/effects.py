"""Applying an augmentation. Whatever is random is drawn once, so it is the same in every frame."""

from collections.abc import Callable

import cv2
import numpy as np
from pydantic import BaseModel

Region = tuple[slice, slice]  # rows and columns
Effect = Callable[[np.ndarray, Region], np.ndarray]


class Recipe(BaseModel, frozen=True):
    """Everything needed to make the same augmented copy again."""

    kind: str
    seed: int
    values: dict[str, float]


def make_effect(recipe: Recipe, first_frame: np.ndarray) -> Effect:
    """A function from one of the clip's uint8 (height, width, 3) frames to a region of its copy."""
    return EFFECTS[recipe.kind](first_frame, np.random.default_rng(recipe.seed), **recipe.values)


def move_box(recipe: Recipe, box: np.ndarray, height: int, width: int) -> np.ndarray:
    """Where the effect puts the content of a box: left, top, right, bottom, in pixels."""
    if recipe.kind == "flip":
        return np.array([width - box[2], box[1], width - box[0], box[3]])
    if recipe.kind == "translate":
        return box + np.tile(_shift_px(height, width, **recipe.values), 2)
    return box


def _noise(first: np.ndarray, random: np.random.Generator, share: float) -> Effect:
    rows, columns = np.nonzero(random.random(first.shape[:2]) < share)
    salt_or_pepper = random.choice(np.array([0, 255], np.uint8), (len(rows), 1))

    def apply(frame: np.ndarray, region: Region) -> np.ndarray:
        noisy = frame.copy()
        noisy[rows, columns] = salt_or_pepper
        return noisy[region]

    return apply


def _shift_px(height: int, width: int, right: float, down: float) -> tuple[int, int]:
    return round(right * width), round(down * height)


def _translate(first: np.ndarray, _: np.random.Generator, right: float, down: float) -> Effect:
    height, width = first.shape[:2]
    x, y = _shift_px(height, width, right, down)
    kept = np.s_[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)]
    borders = max(y, 0), max(-y, 0), max(x, 0), max(-x, 0)
    return lambda frame, region: cv2.copyMakeBorder(frame[kept], *borders, cv2.BORDER_CONSTANT)[
        region
    ]


def _brightness(
    first: np.ndarray, _: np.random.Generator, brightness: float, contrast: float
) -> Effect:
    # One pivot for the whole clip: each frame's own mean would add flicker.
    pivot = brightness * cv2.cvtColor(first, cv2.COLOR_RGB2GRAY).mean()
    levels = (np.arange(256) * brightness - pivot) * contrast + pivot
    table = levels.round().clip(0, 255).astype(np.uint8)
    return lambda frame, region: cv2.LUT(frame[region], table)


def _blur(_first: np.ndarray, _: np.random.Generator, sigma: float) -> Effect:
    return lambda frame, region: cv2.GaussianBlur(frame, (5, 5), sigma)[region]


def _flip(_first: np.ndarray, _: np.random.Generator) -> Effect:
    return lambda frame, region: cv2.flip(frame, 1)[region]


def _elastic(first: np.ndarray, random: np.random.Generator, alpha: float, sigma: float) -> Effect:
    height, width = first.shape[:2]
    noise = random.random((height, width, 2), np.float32) * 2 - 1
    # torchvision's alpha is in grid units, where the image spans 2, so a pixel offset is half.
    positions = cv2.GaussianBlur(noise, (0, 0), sigma) * (alpha / 2)
    positions[..., 0] += np.arange(width, dtype=np.float32)
    positions[..., 1] += np.arange(height, dtype=np.float32)[:, None]
    # Fixed-point positions, exact to 1/32 of a pixel, are faster to apply.
    whole, fraction = cv2.convertMaps(positions, np.empty(0), cv2.CV_16SC2)
    return lambda frame, region: cv2.remap(frame, whole[region], fraction[region], cv2.INTER_LINEAR)


EFFECTS: dict[str, Callable[..., Effect]] = {
    "noise": _noise,
    "translate": _translate,
    "brightness": _brightness,
    "blur": _blur,
    "flip": _flip,
    "elastic": _elastic,
}
