"""The settings of each face detector."""

from typing import ClassVar

from pydantic import Field

from engagement.runtime.registry import PartSettings


class DetectorSettings(PartSettings):
    in_processes: ClassVar[bool] = False
    """Whether the detector spends so long in Python that threads would wait for each other."""
    gives_squares: ClassVar[bool] = False
    """Whether its boxes are square, as those that stand in for them must then be."""
    min_face_share: float = Field(default=0.05, gt=0, lt=1)
    """The smallest face searched for, as a share of the frame's shorter side."""


class HaarSettings(DetectorSettings):
    """OpenCV's frontal-face cascade."""

    gives_squares: ClassVar[bool] = True
    scale_factor: float = Field(default=1.1, ge=1.01, le=1.3)
    """The ratio between one searched face size and the next."""
    min_neighbours: int = Field(default=5, ge=1)
    """A face needs more overlapping hits than this."""


class MtcnnSettings(DetectorSettings):
    """MTCNN. The thresholds are the `mtcnn` package's defaults."""

    in_processes: ClassVar[bool] = True
    proposal_threshold: float = Field(default=0.6, gt=0, lt=1)
    """The face probability that P-Net must give."""
    refine_threshold: float = Field(default=0.7, gt=0, lt=1)
    """The face probability that R-Net must give."""
    output_threshold: float = Field(default=0.8, gt=0, lt=1)
    """The face probability that O-Net must give."""
