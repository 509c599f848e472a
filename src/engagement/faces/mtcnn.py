"""Face detection with MTCNN. The arithmetic between the networks follows the `mtcnn` package."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn.functional import grid_sample

from engagement.faces import mtcnn_networks
from engagement.faces.boxes import extents, overlaps, squares
from engagement.faces.detector import DETECTORS
from engagement.faces.settings import MtcnnSettings
from engagement.runtime.devices import use_full_float32

WINDOW_PX = 12
STRIDE_PX = 2
PYRAMID_STEP = 0.709  # halves the area
REFINE_PATCH_PX = 24
OUTPUT_PATCH_PX = 48
PATCHES_PER_BATCH = 256
VERIFY_PROBABILITY = 0.95


@dataclass(frozen=True)
class Faces:
    """The faces of one frame, likeliest first, in pixels."""

    boxes: np.ndarray
    """(faces, 4): left, top, right, bottom. A face at the edge may reach outside the frame."""
    probabilities: np.ndarray
    """(faces,)"""
    landmarks: np.ndarray
    """(faces, 5, 2): x and y of the eyes, the nose and the mouth's corners, each from the left."""


class MtcnnDetector:
    """A `Detector` whose networks run on `device`. Arrays go in and come out on the CPU."""

    def __init__(self, settings: MtcnnSettings, device: str = "cpu") -> None:
        self.settings = settings
        self._device = device
        if device != "cpu":
            use_full_float32()  # so that the boxes are those of the CPU
        self._proposal = mtcnn_networks.load_proposal_network().to(device)
        self._refine = mtcnn_networks.load_refine_network().to(device)
        self._output = mtcnn_networks.load_output_network().to(device)

    def detect(
        self, frames: Sequence[np.ndarray], min_side_px: float = 20, max_side_px: float = np.inf
    ) -> list[Faces]:
        """Search whole uint8 (height, width, 3) RGB frames, which may differ in size."""
        boxes = [self._propose(frame, min_side_px, max_side_px) for frame in frames]
        if any(map(len, boxes)):
            outputs = self._judge(self._refine, REFINE_PATCH_PX, frames, boxes)
            boxes = list(map(self._keep_refined, boxes, outputs))
        if not any(map(len, boxes)):
            return [Faces(np.empty((0, 4)), np.empty(0), np.empty((0, 5, 2))) for _ in frames]
        outputs = self._judge(self._output, OUTPUT_PATCH_PX, frames, boxes)
        return list(map(self._keep_faces, boxes, outputs))

    def prepare(self, frame: np.ndarray) -> np.ndarray:
        return frame

    def find(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        small, factor = _reduce(image, min_side_px / OUTPUT_PATCH_PX)
        return self.detect([small], min_side_px / factor, max_side_px / factor)[0].boxes * factor

    def scan(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        small, factor = _reduce(image, min_side_px / REFINE_PATCH_PX)
        return self.detect([small], min_side_px / factor, max_side_px / factor)[0].boxes * factor

    def verify(self, image: np.ndarray, box: np.ndarray) -> bool:
        (output,) = self._judge(self._output, OUTPUT_PATCH_PX, [image], [squares(box[None])])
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
            output = self._proposal(self._normalise(level))[0].cpu().numpy()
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
        self,
        network: mtcnn_networks.Stage,
        patch_px: int,
        frames: Sequence[np.ndarray],
        boxes: list[np.ndarray],
    ) -> list[np.ndarray]:
        """The network's outputs (boxes, outputs) for each frame, from batches that span frames."""
        patches = [self._patches(*pair, patch_px) for pair in zip(frames, boxes, strict=True)]
        outputs = torch.cat(
            [network(batch) for batch in torch.cat(patches).split(PATCHES_PER_BATCH)]
        )
        return [part.numpy() for part in outputs.cpu().split([len(each) for each in boxes])]

    def _patches(self, frame: np.ndarray, boxes: np.ndarray, patch_px: int) -> torch.Tensor:
        """(boxes, 3, patch_px, patch_px), as TensorFlow's `crop_and_resize` samples them."""
        corners = boxes.reshape(-1, 2, 2) / frame.shape[1::-1] * 2 - 1
        steps = np.linspace(corners[:, 0], corners[:, 1], patch_px, axis=1, dtype=np.float32)
        x, y = torch.from_numpy(steps).to(self._device).unbind(2)
        grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), dim=3)
        pixels = self._normalise(frame.astype(np.float32))
        # One tall grid for all boxes: with a batch of grids, cuDNN copies the frame for each.
        tall = grid_sample(pixels, grid.flatten(0, 1)[None], align_corners=True)[0]
        inside = (grid.abs() <= 1).all(dim=3)
        patches = tall.unflatten(1, (len(boxes), patch_px)).transpose(0, 1) * inside[:, None]
        return patches.contiguous(memory_format=torch.channels_last)

    def _normalise(self, pixels: np.ndarray) -> torch.Tensor:
        """float32 (height, width, 3) in [0, 255] to (1, 3, height, width) on the device."""
        return torch.from_numpy((pixels - 127.5) / 128).to(self._device)[None].permute(0, 3, 1, 2)


@DETECTORS.register("mtcnn", MtcnnSettings)
def _for_one_core(settings: MtcnnSettings, device: str) -> MtcnnDetector:
    torch.set_num_threads(1)  # clips run side by side, one to a core
    return MtcnnDetector(settings, device)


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
