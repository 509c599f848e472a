"""A picture of what the pipeline would see in a video."""

from pathlib import Path

import cv2
import numpy as np

from engagement.augmentation.drawing import draw_recipe
from engagement.faces.track import FaceTrack
from engagement.features.pixels import render_frames
from engagement.inference.configuration import find_params, pixel_streams
from engagement.inference.outputs import prepare_output, video_mark
from engagement.inference.pictures import picture_file
from engagement.inference.sheets import save_sheet, shown_frames
from engagement.project import paths
from engagement.runtime.files import hash_file
from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import probe
from engagement.video.sampling import sample_times

FOUND, FILLED = (0, 220, 0), (255, 60, 0)


def inspect(video: str | Path, out: str | Path | None = None) -> Path:
    """Draw sampled frames, boxes, crops and augmentations to a PNG file, and return its path."""
    video = Path(video)
    out = Path(out) if out else picture_file(paths.PICTURES, video)
    prepare_output(out, (".png",), video_mark(video))
    params = find_params()
    timeline = probe(video)
    augment, sha256 = params.augment, hash_file(video)
    recipes = [draw_recipe(kind, sha256, augment) for kind in dict.fromkeys(augment.kinds)]
    rows, augmented = {}, {}
    for name, stream in pixel_streams(params).items():
        times_s = sample_times(timeline, stream.frames)
        track = stream.track(read_frames(video, times_s, timeline=timeline))
        shown = shown_frames(stream.frames)
        frames = list(read_frames(video, times_s[shown], timeline=timeline))
        boxes = track.boxes[shown] if track else None
        if track:
            label = f"{name}: a face in\n{track.found.sum()} of {stream.frames} frames"
            rows[label] = [_boxed(frame, track, n) for frame, n in zip(frames, shown, strict=True)]
        rows[f"{name}\n{stream.size} px"] = list(
            render_frames(frames, boxes, stream.size, stream.margin)
        )
        if recipes:
            augmented[f"{name},\naugmented"] = [
                next(render_frames(frames, boxes, stream.size, stream.margin, recipe))
                for recipe in recipes
            ]
    title = (
        f"{video.name}: {len(timeline.times_s)} frames over {timeline.times_s[-1]:.1f} s. "
        "Green boxes were found, red ones filled in.\n"
        f"Augmented copies, from the left: {', '.join(r.kind for r in recipes) or 'none'}"
    )
    save_sheet(out, video, title, rows | augmented)
    return out


def _boxed(frame: np.ndarray, track: FaceTrack, number: int) -> np.ndarray:
    left, top, right, bottom = map(round, track.boxes[number].tolist())
    colour = FOUND if track.found[number] else FILLED
    thickness = max(frame.shape[1] // 100, 1)
    return cv2.rectangle(frame.copy(), (left, top), (right, bottom), colour, thickness)
