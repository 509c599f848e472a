"""From a decoded frame to the picture that a player shows."""

from dataclasses import dataclass
from fractions import Fraction

import cv2
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import Colorspace, VideoReformatter

# FFmpeg's numbers for the colour matrices that its scaler has, "unspecified" among them.
_KNOWN_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
_BT2020_CONSTANT_LUMINANCE = 10


def stand_in_matrix(frame: VideoFrame) -> Colorspace | None:
    """The colour matrix to use where the scaler lacks the frame's own."""
    if frame.colorspace in _KNOWN_MATRICES:
        return None
    is_bt2020 = frame.colorspace == _BT2020_CONSTANT_LUMINANCE
    return Colorspace.BT2020 if is_bt2020 else Colorspace.ITU601


@dataclass(frozen=True)
class Display:
    """A video's size on screen, and how its stored frames are stretched and turned to fill it."""

    width: int
    height: int
    pixel_aspect: Fraction
    transpose: bool
    flip_x: bool
    flip_y: bool

    @classmethod
    def of(cls, frame: VideoFrame, pixel_aspect: Fraction) -> Display:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        # The matrix sends (x, y) to (ax + cy, bx + dy). Other angles go to the nearest right angle.
        a, b, _, c, d = memoryview(bytes(matrix)).cast("i")[:5] if matrix else (1, 0, 0, 0, 1)
        width, height = max(round(frame.width * pixel_aspect), 1), frame.height
        if abs(b) > abs(a):
            return cls(height, width, pixel_aspect, transpose=True, flip_x=c < 0, flip_y=b < 0)
        return cls(width, height, pixel_aspect, transpose=False, flip_x=a < 0, flip_y=d < 0)

    def show(self, frame: VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
        """uint8 (height, width, 3), RGB, C-contiguous. A frame of another shape gets black bars."""
        room_x, room_y = (self.height, self.width) if self.transpose else (self.width, self.height)
        square_width = max(round(frame.width * self.pixel_aspect), 1)
        scale = min(room_x / square_width, room_y / frame.height)
        width, height = max(round(square_width * scale), 1), max(round(frame.height * scale), 1)
        # Given no matrix, the scaler takes it from the frame's own tags, as it does the range.
        matrix = stand_in_matrix(frame)
        rgb = reformatter.reformat(frame, width, height, "rgb24", matrix, matrix, threads=1)
        picture: np.ndarray = rgb.to_ndarray()
        if (width, height) != (room_x, room_y):
            bars = [(gap // 2, gap - gap // 2) for gap in (room_y - height, room_x - width, 0)]
            picture = np.pad(picture, bars)
        if self.transpose:
            picture = cv2.transpose(picture)
        if self.flip_x:
            picture = cv2.flip(picture, 1)
        if self.flip_y:
            picture = cv2.flip(picture, 0)
        return np.ascontiguousarray(picture)
