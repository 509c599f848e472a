"""Streams as they apply to a video outside the dataset."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from engagement.faces.follow import follow_face
from engagement.faces.records import detector_for
from engagement.faces.settings import DETECTOR_SETTINGS, DetectorSettings
from engagement.faces.track import FaceTrack
from engagement.features.backbone import Backbone, find_backbone
from engagement.features.extraction import feeder_for, gather_features
from engagement.features.pixels import render_frames
from engagement.features.settings import StreamRecord, StreamSettings
from engagement.project.check import Params
from engagement.runtime.errors import UserError
from engagement.runtime.settings import Settings
from engagement.runtime.weights import local_weights


class Stream(Settings):
    """All that decides a stream's values, with the backbone found on this machine."""

    frames: int
    size: int
    margin: float
    detector: DetectorSettings | None
    backbone: Backbone | None

    def track(self, frames: Iterable[np.ndarray]) -> FaceTrack | None:
        return follow_face(frames, detector_for(self.detector)) if self.detector else None

    def render(self, frames: Iterable[np.ndarray], track: FaceTrack | None) -> Iterator[np.ndarray]:
        return render_frames(frames, track.boxes if track else None, self.size, self.margin)

    def values(self, frames: Iterable[np.ndarray], track: FaceTrack | None) -> np.ndarray:
        """What the pipeline would give a network: features, or without a backbone, pixels."""
        pictures = self.render(frames, track)
        if not self.backbone:
            return np.stack(list(pictures))
        return gather_features(feeder_for(self.backbone).submit(pictures), self.backbone)


def _stream(settings: StreamSettings, detector: object, weights: Path | None) -> Stream:
    backbone = None
    if name := settings.backbone:
        backbone = find_backbone(
            name, settings.size, grid=settings.grid, layer=settings.layer, weights_folder=weights
        )
    kind = DETECTOR_SETTINGS.get(settings.crop)
    return Stream(
        frames=settings.frames,
        size=settings.size,
        margin=settings.margin,
        detector=kind.model_validate(detector) if kind else None,
        backbone=backbone,
    )


def trained_stream(record: StreamRecord, weights: Path | None) -> Stream:
    """The stream that a saved model was trained on."""
    stream = _stream(record, record.detector, weights)
    if (backbone := stream.backbone) and backbone.weights_sha256 != record.weights_sha256:
        raise UserError(
            f"{backbone.weights} is not the {backbone.name} that the model was trained on. Save "
            f"the file whose SHA-256 is {record.weights_sha256} as "
            f"{local_weights(backbone.name, weights)}"
        )
    return stream


def feature_streams(params: Params, weights: Path | None) -> dict[str, Stream]:
    return {
        name: _stream(stream, getattr(params.faces, stream.crop), weights)
        for name, stream in params.resolved_streams().items()
        if stream.backbone
    }


def pixel_streams(params: Params) -> dict[str, Stream]:
    """Every stream, up to the point where a backbone would see it."""
    return {
        name: _stream(
            stream.model_copy(update={"backbone": None}), getattr(params.faces, stream.crop), None
        )
        for name, stream in params.resolved_streams().items()
    }
