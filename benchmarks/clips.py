"""Webcam-like clips of real faces, at the sizes and in the formats that users have."""

import os
from itertools import chain, cycle, islice
from pathlib import Path

import cv2
import numpy as np

from engagement.faces.landmarks.weights import find_task_file
from engagement.pipeline.params import Params
from engagement.streams.stream import Stream
from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import probe
from tests.projects import REPOSITORY
from tests.videos import write_video

FPS = 30
# The face search was not tuned on these actors.
UNSEEN_ACTORS = ["02", "04", "05", "07", "09", "10"]
ENCODER_OPTIONS = {".mp4": {"preset": "veryfast"}, ".avi": {"qmin": "2", "qmax": "4"}}


def write_clip(
    videos: Path, path: Path, number: int, seconds: float, size: tuple[int, int]
) -> Path:
    """One actor's takes, joined and enlarged to (width, height). Each number gives other takes."""
    turn, actor = divmod(number, len(UNSEEN_ACTORS))
    takes = sorted((videos / "java_sed/clips").glob(f"{UNSEEN_ACTORS[actor]}-*.mp4"))
    frames = chain.from_iterable(
        read_frames(take, probe(take).times_s) for take in islice(cycle(takes), turn, None)
    )
    enlarged = (_enlarge(frame, size) for frame in islice(frames, round(seconds * FPS)))
    return write_video(path, enlarged, fps=FPS, options=ENCODER_OPTIONS[path.suffix])


def _enlarge(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    width, height = size
    picture = cv2.resize(frame, (height * 4 // 3, height), interpolation=cv2.INTER_CUBIC)
    side = (width - picture.shape[1]) // 2
    return cv2.copyMakeBorder(picture, 0, 0, side, side, cv2.BORDER_REPLICATE)


def task_file() -> Path:
    """Face Landmarker's weights. ENGAGEMENT_TEST_WEIGHTS may name a folder that has them."""
    return find_task_file(Path(os.environ.get("ENGAGEMENT_TEST_WEIGHTS", "weights")).resolve())


def paper_streams() -> list[Stream]:
    """ViBED-Net's scene and face streams."""
    params = Params(REPOSITORY / "params.yaml")
    params.values["preset"] = "paper"
    return [params.stream(name).with_weights() for name in ("scene", "face")]
