"""Head pose, shape and gaze, from fitting the canonical face to a mesh.

A mesh is (478, 3) in pixels of its frame: x to the right, y down, and z away from the camera.
The canonical face, and everything fitted to it, has y up and z toward the camera, in centimetres.
"""

from collections import defaultdict
from typing import Any

import numpy as np

FIELD_OF_VIEW_DEG = 63  # vertical; MediaPipe assumes it of every camera
FLIP = np.array([1.0, -1.0, -1.0])  # between a mesh's axes and the canonical face's
# The eye on the picture's left comes first.
EYE_CORNERS = np.array([[33, 133], [362, 263]])
IRIS_CENTRES = np.array([468, 473])
IRIS_AT_REST = np.array([0, 0.15])  # above the line between the corners, in halves of an eye


class CanonicalFace:
    """The average face in the task file, which has every point but the irises' ten."""

    def __init__(self, metadata: bytes) -> None:
        """`metadata` is MediaPipe's `GeometryPipelineMetadata` message."""
        fields = _protobuf_fields(metadata)
        (mesh,) = map(_protobuf_fields, fields[1])
        vertices = np.frombuffer(b"".join(mesh[3]), "<f4").reshape(-1, 5)  # x, y, z, u, v
        self.triangles = np.reshape(mesh[4], (-1, 3))

        # The fit uses only points that expressions hardly move.
        basis = [_protobuf_fields(entry) for entry in fields[2]]
        self._steady = np.array([entry[1][0] for entry in basis])
        weights = np.frombuffer(b"".join(entry[2][0] for entry in basis), "<f4").astype(float)
        self._weights = weights / weights.sum()
        points = vertices[self._steady, :3]
        self._centre = self._weights @ points
        self._weighted = (points - self._centre) * self._weights[:, None]
        self._spread = np.vdot(self._weighted, points - self._centre)

    def align(self, mesh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mesh (478, 3) laid on the canonical face, and the rotation (3, 3) that this undid.

        No camera is assumed, so a face has the same shape wherever it is in the frame.
        """
        points = mesh * FLIP
        rotation, scale = self._fit(steady := points[self._steady])
        return (points - self._weights @ steady) @ (rotation / scale) + self._centre, rotation

    def pose_deg(self, mesh: np.ndarray, width_px: int, height_px: int) -> np.ndarray:
        """(3,): yaw, pitch and roll, with perspective undone as MediaPipe does it."""
        focal_px = height_px / 2 / np.tan(np.radians(FIELD_OF_VIEW_DEG / 2))
        origin = width_px / 2, height_px / 2, mesh[: IRIS_CENTRES[0], 2].mean()
        points = (mesh[self._steady] - origin) * FLIP
        # The face's distance only scales the result, so MediaPipe's search for it is not needed.
        points[:, :2] *= 1 - points[:, 2:] / focal_px
        rotation, _ = self._fit(points)
        # Roll is the outermost turn, so that turning the picture changes it alone.
        (x, _, _), (y, _, _), (sideways, upward, forward) = rotation
        yaw = np.arctan2(-sideways, np.hypot(x, y))
        return np.degrees([yaw, np.arctan2(-upward, forward), np.arctan2(-y, x)])

    def _fit(self, steady: np.ndarray) -> tuple[np.ndarray, float]:
        """The rotation and scale that take the canonical face closest to these points."""
        left, strengths, right = np.linalg.svd(steady.T @ self._weighted)
        if np.linalg.det(left @ right) < 0:  # a reflection
            left[:, -1] *= -1
            strengths[-1] *= -1
        return left @ right, strengths.sum() / self._spread


def gaze(aligned: np.ndarray) -> np.ndarray:
    """(2,): the irises' mean offset from their place at rest, in halves of an eye's width."""
    corners = aligned[EYE_CORNERS, :2]
    offsets = aligned[IRIS_CENTRES, :2] - corners.sum(axis=1) / 2
    return 2 * offsets.sum(axis=0) / (corners[:, 1, 0] - corners[:, 0, 0]).sum() - IRIS_AT_REST


def _protobuf_fields(message: bytes) -> dict[int, list[Any]]:
    """Each field's values by its number: an int for a varint, and otherwise the bytes."""
    stream = iter(message)

    def varint(first: int) -> int:
        return first if first < 128 else first - 128 + 128 * varint(next(stream))

    fields = defaultdict(list)
    for byte in stream:
        number, kind = divmod(varint(byte), 8)
        value = 4 if kind == 5 else varint(next(stream))  # Kind 5 is a float, and 2 has a length.
        fields[number].append(value if kind == 0 else bytes([next(stream) for _ in range(value)]))
    return fields
