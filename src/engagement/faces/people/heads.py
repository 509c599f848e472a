"""Finding heads in a frame and in the next, however they are tilted, turned or lit.

MTCNN is shown each head level and brightened, and its last network alone keeps hold of it.
"""

import cmath
import math
from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from engagement.faces import mtcnn_networks
from engagement.faces.boxes import centres, extents
from engagement.faces.crop import Crop
from engagement.faces.mtcnn import OUTPUT_PATCH_PX, REFINE_PATCH_PX, MtcnnDetector
from engagement.faces.settings import MtcnnSettings

SMALLEST_SHARE, SMALLEST_PX = 0.05, 16  # of the frame's shorter side, and in its pixels
SMALLEST_TURNED_SHARE = 0.2
TURNS = {90: "90 degrees clockwise", 180: "by 180 degrees", 270: "90 degrees anticlockwise"}
STEEP_DEG, MAX_TILT_DEG = 45, 65
# Where a face at a webcam is: its centre in shares of the frame, and its side in the shorter one's.
WEBCAM_PLACES = list(product((0.4, 0.5, 0.6), (0.4, 0.55), (0.33, 0.5)))
SURE, LIKELY = 0.95, 0.6  # the probabilities of a new head, and of one that is followed
STILL_SURE, MAX_DOUBTFUL_LOOKS = 0.9, 50
SETTLED_CHANGE = 0.1  # of the head's side
NEARBY_SCALE, NEARBY_PX = 3, 96
HELD_SCALE, HELD_PX, HELD_LIKENESS = 1.6, 24, 0.7
LIT_LEVEL, MAX_GAIN = 128, 8
LIGHT_CELL_PX = 16


class Head(NamedTuple):
    crop: Crop
    """A square as tall as the face, with the eyes level."""
    width: float
    """The face's width over its height."""
    probability: float
    facing: complex = 0
    """Where the nose is between the eyes and the mouth's corners, in sides of the crop."""
    last_seen: np.ndarray | None = None
    """A small picture of the head from when its face was last found."""
    doubtful_looks: int = 0
    """How many looks have passed since it was surely a face."""

    @property
    def side_px(self) -> float:
        return abs(self.crop.edge)

    @property
    def box(self) -> np.ndarray:
        """(4,): left, top, right and bottom, as if the head were upright."""
        centre, half = self.crop.centre, complex(self.width, 1) * self.side_px / 2
        return np.array([centre - half, centre + half]).view(float)


def survey(frame: np.ndarray) -> list[Head]:
    """Likely heads anywhere in a uint8 (height, width, 3) RGB frame. `confirm` judges each."""
    short_px = min(frame.shape[:2])
    heads = _search(frame, max(SMALLEST_SHARE * short_px, SMALLEST_PX), 0)
    for turn_deg in (STEEP_DEG, -STEEP_DEG):
        heads += _search(frame, max(SMALLEST_TURNED_SHARE * short_px, SMALLEST_PX), turn_deg)
    if heads or short_px < OUTPUT_PATCH_PX:
        return heads
    # A mask can hide a face from the first two networks, and not from the last.
    height, width = frame.shape[:2]
    guesses = (
        Crop(complex(x * width, y * height), side * short_px) for x, y, side in WEBCAM_PLACES
    )
    return [head for crop in guesses if (head := _judge(frame, crop)).probability > LIKELY]


def confirm(frame: np.ndarray, rough: Head) -> Head | None:
    """The head, if it is surely one, and is neither on its side nor upside down."""
    head = _settle(frame, rough.crop)
    return head if head and head.probability > SURE and is_upright(frame, head) else None


def is_upright(frame: np.ndarray, head: Head) -> bool:
    """MTCNN also finds some faces that are turned, but is surer of them the right way up."""
    for quarters in (1, 2, 3):
        other = _judge(frame, head.crop._replace(edge=head.crop.edge * 1j**quarters))
        other = _judge(frame, other.crop) if other.probability > LIKELY / 3 else other
        is_turned = abs(cmath.phase(other.crop.edge / head.crop.edge)) > math.radians(STEEP_DEG)
        if is_turned and other.probability > head.probability:
            return False
    return True


def follow(frame: np.ndarray, last: Head) -> Head | None:
    """The head that is at or near the place of `last`, even if its face is covered or lowered.

    That holds only for a while, or an empty chair could stand for someone for ever.
    """
    if head := _find_near(frame, last):
        head = seen_in(frame, head)
    elif _is_unchanged(frame, last):
        head = last._replace(probability=0)
    if not head or head.probability > STILL_SURE:
        return head
    doubts = last.doubtful_looks + 1
    return head._replace(doubtful_looks=doubts) if doubts <= MAX_DOUBTFUL_LOOKS else None


def _find_near(frame: np.ndarray, last: Head) -> Head | None:
    if head := _settle(frame, last.crop):
        return head
    window = last.crop._replace(edge=last.crop.edge * NEARBY_SCALE)
    side_px = NEARBY_PX / NEARBY_SCALE
    (faces,) = _detector().detect([_lit(window.shrunk(frame, NEARBY_PX))], side_px / 1.5)
    near = [crop for crop in _crops(faces.boxes, window, NEARBY_PX) if _is_near(last.crop, crop)]
    return _settle(frame, min(near, key=last.crop.change_to)) if near else None


def seen_in(frame: np.ndarray, head: Head) -> Head:
    """The head, with the picture that `follow` compares."""
    return head._replace(last_seen=_outline(frame, head)[2:-2, 2:-2])


def _is_unchanged(frame: np.ndarray, head: Head) -> bool:
    assert head.last_seen is not None
    likeness = cv2.matchTemplate(_outline(frame, head), head.last_seen, cv2.TM_CCOEFF_NORMED)
    return bool(likeness.max() > HELD_LIKENESS)


def _outline(frame: np.ndarray, head: Head) -> np.ndarray:
    return head.crop._replace(edge=head.crop.edge * HELD_SCALE).shrunk(frame, HELD_PX)


def upright_turn_deg(frame: np.ndarray) -> int:
    """The clockwise quarter or half turn that would set a face upright, or 0 if there is none."""
    smallest_px = max(SMALLEST_TURNED_SHARE * min(frame.shape[:2]), SMALLEST_PX)
    sureness = {0: SURE}
    for turn_deg in TURNS:
        turned = np.ascontiguousarray(np.rot90(frame, -turn_deg // 90))
        heads = (confirm(turned, rough) for rough in _search(turned, smallest_px, 0))
        sureness[turn_deg] = max((head.probability for head in heads if head), default=0)
    return max(sureness, key=sureness.__getitem__)


@cache
def _detector() -> MtcnnDetector:
    return MtcnnDetector(MtcnnSettings())


def _search(frame: np.ndarray, smallest_px: float, turn_deg: float) -> list[Head]:
    zoom = min(REFINE_PATCH_PX / smallest_px, 1)
    height, width = frame.shape[:2]
    if min(height, width) < smallest_px:
        return []
    # Skipping pixels first is far quicker, and leaves enough to average.
    step = max(int(1 / zoom / 2), 1)
    size = round(width * zoom), round(height * zoom)
    picture = _evenly_lit(cv2.resize(frame[::step, ::step], size, interpolation=cv2.INTER_AREA))
    middle, level = complex(*size) / 2, cmath.rect(1, math.radians(turn_deg))
    if turn_deg:
        side_px = max(size)
        picture, _ = Crop(middle, side_px * level).cut(picture, side_px)
    (faces,) = _detector().detect([picture], smallest_px * zoom)
    offsets = centres(faces.boxes).view(complex)[:, 0] - complex(*picture.shape[1::-1]) / 2
    return [
        Head(Crop((middle + offset * level) / zoom, tall * level / zoom), wide / tall, probability)
        for offset, (wide, tall), probability in zip(
            offsets, extents(faces.boxes), faces.probabilities, strict=True
        )
    ]


def _crops(boxes: np.ndarray, window: Crop, window_px: int) -> list[Crop]:
    """In the frame, the squares around boxes that were found in a cut of `window`."""
    step, middle = window.edge / window_px, complex(window_px, window_px) / 2
    inside = (Crop.around(box, 1) for box in boxes)
    return [Crop(window.centre + (c.centre - middle) * step, c.edge * step) for c in inside]


def _is_near(last: Crop, crop: Crop) -> bool:
    """Two faces side by side are a whole side apart."""
    is_same_size = 1 / 1.6 < abs(crop.edge / last.edge) < 1.6
    return is_same_size and abs(crop.centre - last.centre) < 0.8 * abs(last.edge)


def _settle(frame: np.ndarray, start: Crop) -> Head | None:
    """Judge a crop, and again while the face lies badly in it."""
    crop = start
    for _ in range(3):
        head = _judge(frame, crop)
        if head.probability < LIKELY / 3 or crop.change_to(head.crop) < SETTLED_CHANGE:
            break
        crop = head.crop
    is_level = abs(cmath.phase(head.crop.edge)) < math.radians(MAX_TILT_DEG)
    return head if head.probability > LIKELY and is_level and _is_near(start, head.crop) else None


def _judge(frame: np.ndarray, crop: Crop) -> Head:
    patch = _lit(crop.shrunk(frame, OUTPUT_PATCH_PX)).astype(np.float32)
    output = mtcnn_networks.output_network()(patch[None]).ravel().tolist()
    left, top, right, bottom = output[:4]
    wide, tall = 1 + right - left, max(1 + bottom - top, 0.1)
    xs, ys = output[4:9], output[9:14]
    # From the eyes to the mouth, which stays upright as the head turns, unlike the eyes' line.
    down = complex(xs[3] + xs[4] - xs[0] - xs[1], ys[3] + ys[4] - ys[0] - ys[1])
    across = complex(xs[1] - xs[0], ys[1] - ys[0])
    level = cmath.rect(1, cmath.phase(down * -1j + 2 * across))
    centre = crop.centre + crop.edge * complex(left + right, top + bottom) / 2
    facing = complex(xs[2] - (sum(xs) - xs[2]) / 4, ys[2] - (sum(ys) - ys[2]) / 4) / level / tall
    return Head(Crop(centre, crop.edge * tall * level), wide / tall, output[-1], facing)


def _lit(patch: np.ndarray) -> np.ndarray:
    gain = min(LIT_LEVEL / max(int(patch.max()), 1), MAX_GAIN)
    return cv2.convertScaleAbs(patch, alpha=gain) if gain > 1 else patch


def _evenly_lit(picture: np.ndarray) -> np.ndarray:
    """Brighten the dim parts alone, so that a caption or a lit tile does not hide a dim face."""
    size = picture.shape[1::-1]
    cells = [max(side // LIGHT_CELL_PX, 1) for side in size]
    light = cv2.resize(picture, cells, interpolation=cv2.INTER_AREA).max(axis=2)
    light = cv2.dilate(light, np.ones((3, 3), np.uint8)).clip(min=1)
    gain = (LIT_LEVEL / 2 / light).clip(1, MAX_GAIN).astype(np.float32)
    if gain.max() == 1:
        return picture
    return cv2.multiply(picture, cv2.merge([cv2.resize(gain, size)] * 3), dtype=cv2.CV_8U)
