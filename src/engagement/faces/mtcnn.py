"""Face detection with MTCNN. The arithmetic between the networks follows the `mtcnn` package."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from engagement.faces import mtcnn_networks
from engagement.faces.boxes import extents, overlaps, squares
from engagement.faces.detector import DETECTORS
from engagement.faces.settings import MtcnnSettings

WINDOW_PX = 12
STRIDE_PX = 2
PYRAMID_STEP = 0.709  # halves the area
REFINE_PATCH_PX = 24
OUTPUT_PATCH_PX = 48
PATCHES_PER_BATCH = 32
VERIFY_PROBABILITY = 0.95
MID_GREY = 127.5


@dataclass(frozen=True)
class Faces:
    """The faces of one frame, likeliest first, in pixels."""

    boxes: np.ndarray
    """(faces, 4): left, top, right, bottom. A face at the edge may reach outside the frame."""
    probabilities: np.ndarray
    """(faces,)"""
    landmarks: np.ndarray
    """(faces, 5, 2): x and y of the eyes, the nose and the mouth's corners, each from the left."""


@DETECTORS.register("mtcnn", MtcnnSettings)
class MtcnnDetector:
    """A `Detector` that runs on the CPU, since its calls are too small for a GPU."""

    def __init__(self, settings: MtcnnSettings, device: str = "cpu") -> None:
        self.settings = settings
        self._proposal = mtcnn_networks.proposal_network()
        self._refine = mtcnn_networks.refine_network()
        self._output = mtcnn_networks.output_network()

    def detect(
        self, frames: Sequence[np.ndarray], min_side_px: float = 20, max_side_px: float = np.inf
    ) -> list[Faces]:
        """Search whole uint8 (height, width, 3) RGB frames, which may differ in size."""
        boxes = [self._propose(frame, min_side_px, max_side_px) for frame in frames]
        if any(map(len, boxes)):
            outputs = _judge(self._refine, REFINE_PATCH_PX, frames, boxes)
            boxes = list(map(self._keep_refined, boxes, outputs, strict=True))
        if not any(map(len, boxes)):
            return [Faces(np.empty((0, 4)), np.empty(0), np.empty((0, 5, 2))) for _ in frames]
        outputs = _judge(self._output, OUTPUT_PATCH_PX, frames, boxes)
        return list(map(self._keep_faces, boxes, outputs, strict=True))

    def prepare(self, frame: np.ndarray) -> np.ndarray:
        return frame

    def find(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        small, factor = _reduce(image, min_side_px / OUTPUT_PATCH_PX)
        return self.detect([small], min_side_px / factor, max_side_px / factor)[0].boxes * factor

    def scan(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        small, factor = _reduce(image, min_side_px / REFINE_PATCH_PX)
        return self.detect([small], min_side_px / factor, max_side_px / factor)[0].boxes * factor

    def verify(self, image: np.ndarray, box: np.ndarray) -> bool:
        (output,) = _judge(self._output, OUTPUT_PATCH_PX, [image], [squares(box[None])])
        return bool(output[0, -1] > VERIFY_PROBABILITY)

    def _propose(self, frame: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        """Squares (proposals, 4) from P-Net over an image pyramid."""
        size_px = np.array(frame.shape[1::-1])
        all_boxes, all_probabilities = [np.empty((0, 4))], [np.empty(0)]
        pixels = frame.astype(np.float32)
        side_px = min_side_px
        while side_px <= min(max_side_px, size_px.min()):
            scale = WINDOW_PX / side_px
            level_size_px = (size_px * scale).astype(int).clip(min=WINDOW_PX)
            level = cv2.resize(pixels, level_size_px, interpolation=cv2.INTER_AREA)
            (output,) = self._proposal(level[None])
            rows, columns = np.nonzero(output[-1] > self.settings.proposal_threshold)
            hits = output[:, rows, columns].T
            corners = np.stack([columns, rows], axis=1) * STRIDE_PX
            windows = np.hstack([corners + 1, corners + WINDOW_PX])
            boxes = (windows + hits[:, :4] * (WINDOW_PX - 1)) / scale
            kept = _suppress(boxes, hits[:, -1], 0.5)
            all_boxes.append(boxes[kept])
            all_probabilities.append(hits[kept, -1])
            side_px /= PYRAMID_STEP
        boxes = np.concatenate(all_boxes)
        return squares(boxes[_suppress(boxes, np.concatenate(all_probabilities), 0.7)])

    def _keep_refined(self, proposals: np.ndarray, output: np.ndarray) -> np.ndarray:
        passed = output[:, -1] > self.settings.refine_threshold
        boxes = _shift(proposals, output)[passed]
        return squares(boxes[_suppress(boxes, output[passed, -1], 0.7)])

    def _keep_faces(self, refined: np.ndarray, output: np.ndarray) -> Faces:
        passed = output[:, -1] > self.settings.output_threshold
        refined, output = refined[passed], output[passed]
        shares = output[:, 4:-1].reshape(-1, 2, 5).transpose(0, 2, 1)
        landmarks = refined[:, None, :2] - 1 + shares * (extents(refined)[:, None] + 1)
        boxes = _shift(refined, output)
        kept = _suppress(boxes, output[:, -1], 0.7, of_smaller=True)
        return Faces(boxes[kept], output[kept, -1], landmarks[kept])


def _judge(
    network: mtcnn_networks.Network,
    patch_px: int,
    frames: Sequence[np.ndarray],
    boxes: list[np.ndarray],
) -> list[np.ndarray]:
    """The network's outputs (boxes, outputs) for each frame, from batches that span frames."""
    patches = np.concatenate(
        [_patches(*pair, patch_px) for pair in zip(frames, boxes, strict=True)]
    )
    starts = range(0, len(patches), PATCHES_PER_BATCH)
    outputs = np.concatenate([network(patches[at : at + PATCHES_PER_BATCH]) for at in starts])
    return np.split(outputs[..., 0, 0], np.cumsum(list(map(len, boxes)))[:-1])


def _patches(frame: np.ndarray, boxes: np.ndarray, patch_px: int) -> np.ndarray:
    """float32 (boxes, patch_px, patch_px, 3), as TensorFlow's `crop_and_resize` samples them."""
    size_px = np.array(frame.shape[1::-1])
    corners = boxes.reshape(-1, 2, 2) * (size_px - 1) / size_px
    steps = (corners[:, 1] - corners[:, 0]) / (patch_px - 1)
    pixels, flags = frame.astype(np.float32), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patches = np.empty((len(boxes), patch_px, patch_px, 3), np.float32)
    for patch, (left, top), (across, down) in zip(patches, corners[:, 0], steps, strict=True):
        back = np.array([[across, 0, left], [0, down, top]])
        cv2.warpAffine(pixels, back, (patch_px, patch_px), patch, flags, cv2.BORDER_REPLICATE)
    if (corners < 0).any() or (corners > size_px - 1).any():
        places = corners[:, :1] + steps[:, None] * np.arange(patch_px)[:, None]
        is_outside = (places < 0) | (places > size_px - 1)
        patches[is_outside[:, None, :, 0] | is_outside[:, :, None, 1]] = MID_GREY
    return patches


def _reduce(image: np.ndarray, max_factor: float) -> tuple[np.ndarray, int]:
    """Shrink by a whole factor, to drop detail that the networks' patches are too small to hold."""
    factor = max(1, min(int(max_factor), *image.shape[:2]))
    return cv2.resize(image, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA), factor


def _shift(boxes: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Move each edge by the share of its box that a network asked for."""
    return boxes + output[:, :4] * np.tile(extents(boxes) + 1, 2)


def _suppress(
    boxes: np.ndarray, probabilities: np.ndarray, max_overlap: float, *, of_smaller: bool = False
) -> np.ndarray:
    """Indices, likeliest first, of the boxes that no likelier box overlaps too much.

    As in the `mtcnn` package, and unlike torchvision's `nms`, a dropped box still drops others.
    """
    order = np.argsort(-probabilities, kind="stable")
    if len(order) < 2:
        return order
    crowded = overlaps(boxes[order, None], boxes[order], of_smaller=of_smaller) > max_overlap
    return order[~np.triu(crowded, k=1).any(axis=0)]
