"""Frames with faces at known places, made from matplotlib's sample portrait."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image

WIDTH, HEIGHT = 480, 270
PORTRAIT_FACE_CENTRE = (263, 220)
PORTRAIT_FACE_SIDE = 210


class Head(NamedTuple):
    """A face's centre and size in pixels. A stranger is mirrored, tinted and tilted."""

    x: float
    y: float
    side: float
    stranger: bool = False
    mouth: float = 0
    """How far it is open, from 0 to 1."""

    def swaying(self, frame):
        x, y = self.x + 3 * np.sin(frame), self.y + 2 * np.cos(2 * frame)
        return self._replace(x=x, y=y, mouth=frame % 3 / 2)

    def is_in(self, box):
        left, top, right, bottom = box
        miss = np.hypot((left + right) / 2 - self.x, (top + bottom) / 2 - self.y)
        return miss < 0.2 * self.side and 0.7 < (bottom - top) / self.side < 1.4


@cache
def portrait():
    with get_sample_data("grace_hopper.jpg") as file:
        return np.asarray(Image.open(file), np.float32)


@cache
def portrait_for(side, stranger):
    """Blurred enough to be shrunk to `side` without aliasing."""
    pixels = cv2.GaussianBlur(portrait(), None, 0.3 / (side / PORTRAIT_FACE_SIDE))
    if stranger:
        return np.roll(pixels[:, ::-1], 14, axis=1) * np.float32([0.75, 0.85, 1.0])
    return pixels


def draw(*heads):
    """uint8 (HEIGHT, WIDTH, 3): the heads in a room, the last one in front."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    wall = 130 + 25 * np.sin(x / 40) + 15 * np.cos(y / 25)
    frame = wall[..., None] * np.array([1.0, 0.95, 0.85])
    for head in heads:
        scale = head.side / PORTRAIT_FACE_SIDE
        move = cv2.getRotationMatrix2D(PORTRAIT_FACE_CENTRE, 6 * head.stranger, scale)
        move[:, 2] += np.subtract((head.x, head.y), PORTRAIT_FACE_CENTRE)
        layer = cv2.warpAffine(portrait_for(head.side, head.stranger), move, (WIDTH, HEIGHT))
        inside = (abs(x - head.x) < 0.65 * head.side) & (abs(y - head.y) < 0.8 * head.side)
        if head.mouth:
            middle, axes = (
                (round(head.x), round(head.y + 0.26 * head.side)),
                (0.1, 0.04 * head.mouth),
            )
            axes = np.ceil(np.multiply(axes, head.side)).astype(int).tolist()
            cv2.ellipse(layer, middle, axes, 0, 0, 360, (40, 15, 20), cv2.FILLED)
        frame[inside] = layer[inside]
    return frame.round().astype(np.uint8)


def film(cast, *, poster=None, count=16):
    """Frames in which the heads that `cast(frame)` lists sway and talk, over a still poster."""
    posters = [poster] if poster else []
    frames = (draw(*posters, *(head.swaying(i) for head in cast(i))) for i in range(count))
    return [cv2.add(frame, sensor_noise(i), dtype=cv2.CV_8U) for i, frame in enumerate(frames)]


def gallery(pictures, columns, gutter_px):
    """Pictures of one size as tiles in one frame, and the tiles' boxes (pictures, 4)."""
    size = np.array(pictures[0].shape[1::-1])
    places = np.column_stack(np.divmod(np.arange(len(pictures)), columns)[::-1])
    starts = places * (size + gutter_px) + gutter_px
    frame = np.full((*(starts.max(axis=0) + size + gutter_px)[::-1], 3), 25, np.uint8)
    for picture, (left, top) in zip(pictures, starts, strict=True):
        frame[top : top + size[1], left : left + size[0]] = picture
    return frame, np.hstack([starts, starts + size])


@cache
def sensor_noise(frame):
    return np.random.default_rng(frame).integers(-4, 5, (HEIGHT, WIDTH, 3), np.int8)


def recorded_frames():
    """The frames for which mtcnn_package.json holds the `mtcnn` package's answers."""
    return {
        "one": draw(Head(240, 135, 120)),
        "none": draw(),
        "two": draw(Head(120, 130, 100), Head(350, 150, 60, stranger=True)),
        "small": draw(Head(300, 80, 30)),
        "cut_by_edge": draw(Head(35, 135, 100)),
        "portrait": portrait().astype(np.uint8),
    }
