"""Painting a measured face on its frame."""

from dataclasses import replace

import cv2
import numpy as np

from engagement.faces.boxes import cut_out, sides, squares
from engagement.faces.landmarks.columns import COLUMNS, GAZE
from engagement.faces.landmarks.geometry import FLIP, IRIS_CENTRES
from engagement.faces.landmarks.meter import Face
from engagement.faces.landmarks.tracking import box_of

NOSE_TIP = 1
MESH_COLOUR = 255, 255, 255
MESH_OPACITY = 0.3
AXIS_COLOURS = (255, 60, 60), (60, 220, 60), (60, 120, 255)
GAZE_COLOUR = 255, 220, 0
SUBPIXEL_BITS = 4
CLOSE_UP_PX, CLOSE_UP_SCALE = 320, 1.4


def draw(frame: np.ndarray, face: Face | None, zoom: float = 1.0) -> np.ndarray:
    """A copy of a uint8 (height, width, 3) RGB frame, `zoom` times as large, with the face on it.

    The mesh is white. The head's axes start at the nose: red to the picture's right, green up, and
    blue where the face points. Yellow lines show how the irises are turned within the head.
    """
    picture = cv2.resize(frame, None, fx=zoom, fy=zoom)
    if face is None:
        return picture
    points = (face.points[:, :2] + 0.5) * zoom - 0.5  # Whole numbers are the pixels' centres.
    side_px = float(sides(box_of(face.points))) * zoom
    meshed = picture.copy()
    _paint(meshed, points[face.triangles], MESH_COLOUR, 1)
    picture = cv2.addWeighted(meshed, MESH_OPACITY, picture, 1 - MESH_OPACITY, 0)

    thickness_px = max(1, round(side_px / 100))
    axes = (face.axes.T * FLIP)[:, :2] * side_px
    for axis, colour in zip(axes, AXIS_COLOURS, strict=True):
        _paint(picture, points[NOSE_TIP] + [[0 * axis, axis / 2]], colour, thickness_px)
    sight = face.values[[COLUMNS.index(name) for name in GAZE]] @ axes[:2]
    _paint(picture, points[IRIS_CENTRES, None] + [0 * sight, sight / 2], GAZE_COLOUR, thickness_px)
    return picture


def close_up(frame: np.ndarray, face: Face | None, box: np.ndarray) -> np.ndarray:
    """As `draw`, for the part of the frame around the face, or around `box` if there is none."""
    part, offset = cut_out(frame, squares(box_of(face.points) if face else box, CLOSE_UP_SCALE))
    moved = replace(face, points=face.points - [*offset[:2], 0]) if face else None
    return draw(part, moved, CLOSE_UP_PX / max(part.shape))


def _paint(picture: np.ndarray, shapes: np.ndarray, colour: tuple[int, ...], width_px: int) -> None:
    """Outline (shapes, corners, 2) in place."""
    corners = np.rint(shapes * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(picture, list(corners), True, colour, width_px, cv2.LINE_AA, SUBPIXEL_BITS)
