"""No encoding at all, for a network that trains its own backbone."""

from typing import ClassVar

import numpy as np

from engagement.streams.stream import ENCODERS, Encoder, EncoderSettings, View


class PixelSettings(EncoderSettings):
    gives: ClassVar = "pixels"


@ENCODERS.register("pixels", PixelSettings)
class Pixels(Encoder):
    def encode(self, view: View) -> np.ndarray:
        return np.stack(list(view.pictures()))
