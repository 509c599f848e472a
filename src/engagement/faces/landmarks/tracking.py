"""Keeping the mesh on the face that a track means, from frame to frame."""

import cv2
import numpy as np

from engagement.faces.boxes import overlaps, sides
from engagement.faces.crop import Crop
from engagement.faces.landmarks.geometry import EYE_CORNERS
from engagement.faces.landmarks.networks import LiteNetwork

MESH_PX = 256
MESH_CROP_SCALE = 1.5  # of the face's side
DETECTOR_PX = 128
DETECTOR_CROP_SCALE = 2.5
# The detector's anchors in its own pixels: two in each cell of a fine grid, six in a coarse one's.
ANCHORS = np.concatenate(
    [
        (np.mgrid[:cells, :cells].T.reshape(-1, 2) + 0.5).repeat(count, 0) * DETECTOR_PX / cells
        for cells, count in [(16, 2), (8, 6)]
    ]
)
SAME_FACE_OVERLAP = 0.35  # intersection over union
SETTLED_CHANGE = 0.08  # of a crop's side; a mesh from a crop that is further off is biased
# Blur lowers the presence score long before it spoils the mesh. So a small face that the track
# vouches for needs only to score higher than an empty wall does.
SMALL_FACE_PX = 32
SMALL_FACE_LOGIT = -12.0
LOOK_PX = 16
SAME_LOOK = 0.85  # a correlation; two people before one wall seldom pass 0.8


def crop_for(mesh: np.ndarray) -> Crop:
    """What the mesh network must be shown to fit this face again."""
    x, y, _ = mesh[EYE_CORNERS[1, 1]] - mesh[EYE_CORNERS[0, 0]]
    return Crop.around(box_of(mesh), MESH_CROP_SCALE, complex(x, y))


def box_of(mesh: np.ndarray) -> np.ndarray:
    """(4,): left, top, right and bottom."""
    x, y, _ = mesh.T
    return np.array([x.min(), y.min(), x.max(), y.max()])


class MeshTracker:
    """Fits meshes (478, 3) in pixels to uint8 (height, width, 3) RGB frames. None is no face."""

    def __init__(self, detector: LiteNetwork, mesher: LiteNetwork) -> None:
        self._detector = detector
        self._mesher = mesher

    def fit(self, frame: np.ndarray, box: np.ndarray, last: np.ndarray | None) -> np.ndarray | None:
        """The mesh of the face in `box`. The last frame's mesh saves running the detector."""
        if last is not None and _is_in(last, box):
            mesh = self._settle(frame, crop_for(last), box)
            if mesh is not None:
                return mesh
        min_logit = SMALL_FACE_LOGIT if sides(box) < SMALL_FACE_PX else 0
        return self._settle(frame, self._seed(frame, box), box, min_logit)

    def hold(self, frame: np.ndarray, before: np.ndarray, last: np.ndarray) -> np.ndarray | None:
        """With no box to go by, the face that was `last` in the frame `before`, if it is there."""
        mesh = self._settle(frame, crop_for(last), box_of(last))
        if mesh is None or _look(frame, mesh) @ _look(before, last) < SAME_LOOK:
            return None
        return mesh

    def _settle(
        self, frame: np.ndarray, crop: Crop, box: np.ndarray, min_logit: float = 0
    ) -> np.ndarray | None:
        """Fit a mesh, and once more if the face was badly placed in the crop.

        A new face nearly always is, and would otherwise seem to move between its first two frames.
        """
        mesh = self._mesh(frame, crop, min_logit)
        if mesh is not None and crop.change_to(better := crop_for(mesh)) > SETTLED_CHANGE:
            mesh = self._mesh(frame, better, min_logit)
        return mesh if mesh is not None and _is_in(mesh, box) else None

    def _mesh(self, frame: np.ndarray, crop: Crop, min_logit: float) -> np.ndarray | None:
        pixels, back = crop.cut(frame, MESH_PX)
        points, (presence_logit,), _ = self._mesher(pixels, 1 / 255)
        if presence_logit < min_logit:
            return None
        mesh = points.reshape(-1, 3).astype(float)
        mesh[:, :2] = mesh[:, :2] @ back[:, :2].T + back[:, 2]
        mesh[:, 2] *= abs(crop.edge) / MESH_PX
        return mesh

    def _seed(self, frame: np.ndarray, box: np.ndarray) -> Crop:
        """A first crop, which the detector levels. It sees only near faces, so it gets a zoom."""
        pixels, back = Crop.around(box, DETECTOR_CROP_SCALE).cut(frame, DETECTOR_PX)
        offsets, logits = self._detector(pixels - np.float32(127.5), 1 / 127.5)
        hits = logits > 0
        # Each hit has a centre, a size, the two eyes and four more points.
        found = offsets.reshape(-1, 8, 2)[hits] * back[0, 0]
        middles = found[:, 0] + ANCHORS[hits] * back[0, 0] + back[:, 2]
        boxes = np.hstack([middles - found[:, 1] / 2, middles + found[:, 1] / 2])
        weights = (overlaps(boxes, box) > SAME_FACE_OVERLAP) / (1 + np.exp(-logits[hits]))
        if not weights.any():
            return Crop.around(box, MESH_CROP_SCALE)
        level = complex(*weights @ (found[:, 3] - found[:, 2]))
        return Crop.around(weights @ boxes / weights.sum(), MESH_CROP_SCALE, level)


def _is_in(mesh: np.ndarray, box: np.ndarray) -> bool:
    return bool(overlaps(box_of(mesh), box) > SAME_FACE_OVERLAP)


def _look(frame: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    """A flat, level thumbnail of the face, with zero mean and unit length."""
    centre, edge = crop_for(mesh)
    pixels, _ = Crop(centre, edge / MESH_CROP_SCALE).cut(frame, 4 * LOOK_PX)
    look = cv2.resize(pixels, (LOOK_PX, LOOK_PX), interpolation=cv2.INTER_AREA).astype(float)
    look -= look.mean(axis=(0, 1))
    return look.ravel() / max(float(np.linalg.norm(look)), 1e-6)
