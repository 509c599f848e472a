"""A picture of what the pipeline would see in a video."""

from pathlib import Path

import cv2
import numpy as np

from engagement.datasets.sources.hashes import hash_content
from engagement.faces.track import FaceTrack
from engagement.recordings.files import prepare_output, printable_path, video_mark
from engagement.recordings.pictures import save_sheet, shown_frames
from engagement.streams.augmentation import AugmentSettings, draw_recipe
from engagement.streams.stream import Stream, View
from engagement.video.footage import Footage

FOUND, FILLED = (0, 220, 0), (255, 60, 0)


def draw_streams(
    video: Path,
    out: Path,
    streams: dict[str, Stream],
    augment: AugmentSettings,
    weights: Path | None = None,
) -> None:
    prepare_output(out, (".png",), video_mark(video))
    footage = Footage(video)
    timeline, sha256 = footage.timeline, hash_content(video)
    recipes = [draw_recipe(kind, sha256, augment) for kind in dict.fromkeys(augment.kinds)]
    rows, augmented = {}, {}
    for name, stream in streams.items():
        times_s, shown = stream.sample(footage), shown_frames(stream.frames)
        held = next(footage.holding([times_s[shown]]))
        if track := stream.follow(footage, times_s):
            label = f"{name}: a face in\n{track.found.sum()} of {stream.frames} frames"
            track = FaceTrack(track.boxes[shown], track.found[shown])
            rows[label] = list(map(_boxed, held.frames(times_s[shown]), track.boxes, track.found))
        original, *copies = (View(stream, held, times_s[shown], track, r) for r in (None, *recipes))
        rows[f"{name}\n{stream.size} px"] = list(original.pictures())
        for caption, pictures in stream.encoder.illustrate(original, weights).items():
            rows[f"{name}:\n{caption}"] = pictures
        if copies:
            augmented[f"{name},\naugmented"] = [next(copy.pictures()) for copy in copies]
    title = (
        f"{printable_path(video.name)}: {len(timeline.times_s)} frames over "
        f"{timeline.times_s[-1]:.1f} s. Green boxes were found, red ones filled in.\n"
        f"Augmented copies, from the left: {', '.join(r.kind for r in recipes) or 'none'}"
    )
    save_sheet(out, video, title, rows | augmented)


def _boxed(frame: np.ndarray, box: np.ndarray, found: bool) -> np.ndarray:
    left, top, right, bottom = map(round, box.tolist())
    colour, thickness = FOUND if found else FILLED, max(frame.shape[1] // 100, 1)
    return cv2.rectangle(frame.copy(), (left, top), (right, bottom), colour, thickness)
