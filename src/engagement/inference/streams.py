"""Streams as they apply to a video outside the dataset."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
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
from engagement.runtime.cache import Arrays
from engagement.runtime.errors import UserError
from engagement.runtime.settings import Settings
from engagement.runtime.weights import local_weights
from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import Timeline, probe
from engagement.video.sampling import sample_times

# Sixty frames of 720p fit. Past this, a video is decoded again for each use.
MAX_HELD_BYTES = 200e6


class Stream(Settings):
    """All that decides a stream's values, with the backbone found on this machine."""

    frames: int
    size: int
    margin: float
    detector: DetectorSettings | None
    backbone: Backbone | None

    def track(self, frames: Iterable[np.ndarray]) -> FaceTrack | None:
        return follow_face(frames, detector_for(self.detector)) if self.detector else None

    def values(self, frames: Iterable[np.ndarray], track: FaceTrack | None) -> np.ndarray:
        """What the pipeline would give a network: features, or without a backbone, pixels."""
        pictures = render_frames(frames, track.boxes if track else None, self.size, self.margin)
        if not self.backbone:
            return np.stack(list(pictures))
        return gather_features(feeder_for(self.backbone).submit(pictures), self.backbone)


def make_stream(settings: StreamSettings, detector: object, weights: Path | None) -> Stream:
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
    stream = make_stream(record, record.detector, weights)
    if (backbone := stream.backbone) and backbone.weights_sha256 != record.weights_sha256:
        raise UserError(
            f"{backbone.weights} is not the {backbone.name} that the model was trained on. Save "
            f"the file whose SHA-256 is {record.weights_sha256} as "
            f"{local_weights(backbone.name, weights)}"
        )
    return stream


def record_streams(video: Path, streams: dict[str, Stream]) -> Arrays:
    """Each stream's features, with its frame times and boxes in groups beside them."""
    timeline = probe(video)
    times_s = {name: sample_times(timeline, stream.frames) for name, stream in streams.items()}
    frames_at = _frame_source(video, timeline, np.unique(np.concatenate(list(times_s.values()))))
    arrays = {}
    for name, stream in streams.items():
        track = stream.track(frames_at(times_s[name]))
        arrays[name] = stream.values(frames_at(times_s[name]), track)
        arrays[f"times_s/{name}"] = times_s[name]
        if track:
            arrays |= {f"boxes/{name}": track.boxes, f"found/{name}": track.found}
    return arrays


def _frame_source(
    video: Path, timeline: Timeline, all_times_s: np.ndarray
) -> Callable[[np.ndarray], Iterator[np.ndarray]]:
    """A function from some of these times to their frames."""
    decode = partial(read_frames, video, timeline=timeline)
    if len(all_times_s) * timeline.display.height * timeline.display.width * 3 > MAX_HELD_BYTES:
        return decode
    held = dict(zip(all_times_s, decode(all_times_s), strict=True))
    return lambda times_s: (held[time_s] for time_s in times_s)
