"""The settings of each face detector."""

from pydantic import Field

from engagement.runtime.settings import Settings


class HaarSettings(Settings):
    """OpenCV's frontal-face cascade."""

    scale_factor: float = Field(default=1.1, ge=1.01, le=1.3)
    """The ratio between one searched face size and the next."""
    min_neighbours: int = Field(default=5, ge=1)
    """A face needs more overlapping hits than this."""
    min_face_share: float = Field(default=0.05, gt=0, lt=1)
    """The smallest face searched for, as a share of the frame's shorter side."""


class MtcnnSettings(Settings):
    """MTCNN. The thresholds are the `mtcnn` package's defaults."""

    proposal_threshold: float = Field(default=0.6, gt=0, lt=1)
    """The face probability that P-Net must give."""
    refine_threshold: float = Field(default=0.7, gt=0, lt=1)
    """The face probability that R-Net must give."""
    output_threshold: float = Field(default=0.8, gt=0, lt=1)
    """The face probability that O-Net must give."""
    min_face_share: float = Field(default=0.05, gt=0, lt=1)
    """The smallest face searched for, as a share of the frame's shorter side."""


DetectorSettings = HaarSettings | MtcnnSettings
DETECTOR_SETTINGS: dict[str, type[DetectorSettings]] = {
    "haar": HaarSettings,
    "mtcnn": MtcnnSettings,
}
