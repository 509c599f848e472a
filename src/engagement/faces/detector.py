"""What following a face needs from a detector, and the detectors by name."""

import itertools
import threading
from typing import Protocol

import numpy as np

from engagement.faces.settings import DetectorSettings
from engagement.runtime.devices import devices
from engagement.runtime.registry import Registry, registrations_in


class Detector(Protocol):
    """Finds faces in one image, and remembers nothing.

    Boxes are float (faces, 4): left, top, right and bottom in pixels of the image as given.
    """

    @property
    def settings(self) -> DetectorSettings: ...

    def prepare(self, frame: np.ndarray) -> np.ndarray:
        """The form of a uint8 (height, width, 3) RGB frame that the other methods take."""

    def scan(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        """Rough boxes that are worth a closer look. Cheap enough for a whole frame."""

    def find(self, image: np.ndarray, min_side_px: float, max_side_px: float) -> np.ndarray:
        """The boxes of faces of about these sizes."""

    def verify(self, image: np.ndarray, box: np.ndarray) -> bool:
        """A stricter test than `find`, which a face passes once before it is followed."""


# A detector is built from (settings, device), where the device is a torch name such as "cpu".
DETECTORS = Registry[Detector]("detector", "engagement.faces", DetectorSettings)

_of_thread = threading.local()
_turns = itertools.count()


def detector_for(settings: DetectorSettings) -> Detector:
    """This thread's own detector: OpenCV's cascade cannot be shared."""
    detectors: dict[DetectorSettings, Detector] = vars(_of_thread).setdefault("detectors", {})
    if settings not in detectors:
        # Those built in use no GPU, and looking for one would load torch in every worker.
        places = devices() if next(registrations_in(settings)).is_plugin else ["cpu"]
        detectors[settings] = DETECTORS.build(settings, places[next(_turns) % len(places)])
    return detectors[settings]
