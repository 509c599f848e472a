"""The per-clip work of the faces stage."""

import itertools
import threading
from pathlib import Path

import cv2
import numpy as np

from engagement.faces.detector import Detector
from engagement.faces.follow import follow_face
from engagement.faces.haar import HaarDetector
from engagement.faces.settings import DetectorSettings, HaarSettings
from engagement.runtime.cache import Arrays
from engagement.runtime.environment import devices
from engagement.video.decoding.frames import read_frames

# Clips run side by side, one to a core.
cv2.setNumThreads(1)

_of_thread = threading.local()
_turns = itertools.count()


def detector_for(settings: DetectorSettings) -> Detector:
    """This thread's own detector: OpenCV's cascade cannot be shared."""
    detectors: dict[DetectorSettings, Detector] = vars(_of_thread).setdefault("detectors", {})
    if settings not in detectors:
        if isinstance(settings, HaarSettings):
            detectors[settings] = HaarDetector(settings)
        else:
            import torch

            from engagement.faces.mtcnn import MtcnnDetector

            torch.set_num_threads(1)
            detectors[settings] = MtcnnDetector(settings, devices()[next(_turns) % len(devices())])
    return detectors[settings]


def record_track(video: Path, times_s: np.ndarray, detector: DetectorSettings) -> Arrays:
    """`boxes`: float32 (frames, 4) in pixels. `found`: bool (frames,), false where filled in."""
    track = follow_face(read_frames(video, times_s), detector_for(detector))
    return {"boxes": track.boxes, "found": track.found}
