"""Pose, gaze and expression of one person in each frame of a clip."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from engagement.faces.landmarks.columns import BLENDSHAPES, COLUMNS, KEY_POINTS
from engagement.faces.landmarks.geometry import CanonicalFace, gaze
from engagement.faces.landmarks.networks import LiteNetwork
from engagement.faces.landmarks.tracking import MeshTracker, box_of
from engagement.faces.track import FaceTrack
from engagement.runtime.errors import UserError

NO_FACE = np.array([0] + [np.nan] * (len(COLUMNS) - 1), np.float32)
_KEY_POINTS = np.array(KEY_POINTS)
_BLINKS = [BLENDSHAPES.index("eyeBlinkLeft"), BLENDSHAPES.index("eyeBlinkRight")]
_UNREADABLE_ZIP = OSError, EOFError, zipfile.BadZipFile, zlib.error
_UNUSABLE_PART = LookupError, RuntimeError, StopIteration, ValueError


@dataclass(frozen=True)
class Face:
    """A face in one frame."""

    values: np.ndarray
    """float32 (len(COLUMNS),)"""
    points: np.ndarray
    """(478, 3) in pixels: x to the right, y down, and z away from the camera."""
    axes: np.ndarray
    """(3, 3): the head's x, y and z as columns, as they appear with y up and z to the camera."""
    triangles: np.ndarray
    """int (triangles, 3): the points that the mesh joins, which are the same for every face."""


class FaceMeter:
    """Runs a `face_landmarker.task` file. It keeps nothing between clips. Give each thread one."""

    def __init__(self, task_file: Path) -> None:
        try:
            with zipfile.ZipFile(task_file) as task:
                self._tracker = MeshTracker(
                    LiteNetwork(task.read("face_detector.tflite")),
                    LiteNetwork(task.read("face_landmarks_detector.tflite")),
                )
                self._blendshapes = LiteNetwork(task.read("face_blendshapes.tflite"))
                geometry = task.read("geometry_pipeline_metadata_landmarks.binarypb")
                self._canonical = CanonicalFace(geometry)
        except (*_UNREADABLE_ZIP, *_UNUSABLE_PART) as error:
            raise UserError(
                f"{task_file} cannot be read as a Face Landmarker task file ({error}). "
                "Copy or download it again."
            ) from error

    def measure(self, frames: Iterable[np.ndarray], track: FaceTrack) -> np.ndarray:
        """float32 (frames, len(COLUMNS)): the values of each of `faces`, or `NO_FACE`."""
        rows = [NO_FACE if face is None else face.values for face in self.faces(frames, track)]
        return np.array(rows, np.float32).reshape(-1, len(COLUMNS))

    def faces(self, frames: Iterable[np.ndarray], track: FaceTrack) -> Iterator[Face | None]:
        """Lazily, the track's face in each uint8 (height, width, 3) RGB frame, or None.

        Where the track lost the face, the mesh keeps it for as long as it can follow it. A frame
        that is the same object as the one before it is not measured again.
        """
        before = mesh = face = None
        for frame, box, found in zip(frames, track.boxes, track.found, strict=True):
            if frame is not before:
                if found:
                    mesh = self._tracker.fit(frame, box, mesh)
                elif mesh is not None and before is not None:
                    mesh = self._tracker.hold(frame, before, mesh)
                face = None if mesh is None else self._describe(mesh, *frame.shape[1::-1])
            before = frame
            yield face

    def _describe(self, mesh: np.ndarray, width_px: int, height_px: int) -> Face:
        aligned, axes = self._canonical.align(mesh)
        (scores,) = self._blendshapes(mesh[_KEY_POINTS, :2])
        left, top, right, bottom = box_of(mesh).tolist()
        position = (left + right) / 2 / width_px - 0.5, 0.5 - (top + bottom) / 2 / height_px
        groups: list[ArrayLike] = [
            [1],
            self._canonical.pose_deg(mesh, width_px, height_px),
            gaze(aligned),
            [scores[_BLINKS].sum() / 2],
            scores,
            [*position, max(right - left, bottom - top) / height_px],
            aligned[_KEY_POINTS].ravel(),
        ]
        return Face(np.concatenate(groups, dtype=np.float32), mesh, axes, self._canonical.triangles)
