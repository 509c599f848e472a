"""Where one person's face is in each frame of a clip."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class FaceTrack:
    """One box for every frame, whether or not the face was found in it.

    `boxes` is float32 (frames, 4): left, top, right and bottom in pixels of the frame, inside it
    and never empty. `found` is bool (frames,), False where the box was filled in.
    """

    boxes: np.ndarray
    found: np.ndarray

    def __post_init__(self) -> None:
        if self.found.ndim != 1 or self.boxes.shape != (len(self.found), 4):
            raise ValueError(f"boxes {self.boxes.shape} do not match found {self.found.shape}")

    def moved(self, offset: np.ndarray) -> Self:
        """With (4,) added to every box."""
        return type(self)((self.boxes + offset).astype(np.float32), self.found)

    @classmethod
    def from_sightings(cls, boxes_by_frame: Mapping[int, np.ndarray], sizes_px: np.ndarray) -> Self:
        """Give each frame the nearest sighting's box (the earlier of two), or else all of itself.

        A box is left, top, right and bottom as shares of its frame, so that it still fits when the
        size changes midway. `sizes_px` is (frames, 2): each frame's width and height.
        """
        frames = np.arange(len(sizes_px))
        sightings = boxes_by_frame or {0: np.array([0.0, 0.0, 1.0, 1.0])}
        seen = np.array(sorted(sightings))
        nearest = np.abs(frames[:, None] - seen).argmin(axis=1)
        boxes = np.array([sightings[frame] for frame in seen])[nearest] * np.tile(sizes_px, 2)
        starts = boxes[:, :2].clip(0, sizes_px - 1)
        ends = boxes[:, 2:].clip(starts + 1, sizes_px)
        found = np.isin(frames, list(boxes_by_frame))
        return cls(np.hstack([starts, ends]).astype(np.float32), found)
