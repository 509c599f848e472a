"""Following a face, against a search of every whole frame: CPU time and agreement."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
import pandas as pd
import torch

from benchmarks.tables import print_table, spread
from engagement.faces.boxes import overlaps, sides
from engagement.faces.detector import Detector
from engagement.faces.follow import follow_face
from engagement.faces.haar import HaarDetector
from engagement.faces.mtcnn import MtcnnDetector
from engagement.faces.settings import HaarSettings, MtcnnSettings
from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import probe

CLIP_S = 10
REPEATS = 3
SAME_FACE_IOU = 0.3


class Clip(NamedTuple):
    path: str
    group: str
    heights_px: tuple[int, ...] = (480,)


# The constants of the search were chosen on the webcam videos and on actors 1, 3, 6 and 8.
CLIPS = [
    Clip("java_sed/clips/02-01-01_01.mp4", "unseen", (480, 1080)),
    Clip("java_sed/clips/04-02-02_01.mp4", "unseen"),
    Clip("java_sed/clips/05-03-03_01.mp4", "unseen"),
    Clip("java_sed/clips/07-04-04_01.mp4", "unseen", (480, 1080)),
    Clip("java_sed/clips/09-01-05_01.mp4", "unseen"),
    Clip("java_sed/clips/10-02-06_01.mp4", "unseen"),
    Clip("webcam/clmtrackr_cap12_edit.mp4", "tuned on", (480, 1080)),
    Clip("webcam/clmtrackr_cap13_edit2.webm", "tuned on"),
    Clip("webcam/pyfeat_single_face.mp4", "tuned on"),
    Clip("webcam/intel_bottles_no_face.mp4", "no face"),
]


class Contest(NamedTuple):
    frame_count: int
    ours: Detector
    baseline: Callable[[np.ndarray], np.ndarray]
    """An RGB frame to its boxes (faces, 4)."""


def haar_contest() -> Contest:
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")

    def baseline(frame: np.ndarray) -> np.ndarray:
        hits = cascade.detectMultiScale(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), 1.1, 5)
        return np.reshape([(x, y, x + width, y + height) for x, y, width, height in hits], (-1, 4))

    return Contest(60, HaarDetector(HaarSettings()), baseline)


def mtcnn_contest() -> Contest:
    from facenet_pytorch import MTCNN  # no dependency: `make bench` installs it

    # Its own weight files are older than the format that torch loads safely.
    with patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"):
        facenet = MTCNN()

    def baseline(frame: np.ndarray) -> np.ndarray:
        boxes, _ = facenet.detect(frame)
        return np.empty((0, 4)) if boxes is None else boxes.astype(float)

    return Contest(16, MtcnnDetector(MtcnnSettings()), baseline)


CONTESTS = {"haar": haar_contest, "mtcnn": mtcnn_contest}


def measure(videos: Path) -> list[dict]:
    """A row for each detector, clip and frame height. Leaves OpenCV and torch on one thread."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    contests = {name: make() for name, make in CONTESTS.items()}
    return [
        {"detector": name, "clip": Path(clip.path).name, "group": clip.group, "height_px": height}
        | _race(contest, list(_frames(videos / clip.path, contest.frame_count, height)))
        for name, contest in contests.items()
        for clip in CLIPS
        for height in clip.heights_px
    ]


def _frames(path: Path, count: int, height_px: int) -> Iterator[np.ndarray]:
    """The first seconds of a video, cut to 4:3 and scaled."""
    for frame in read_frames(path, np.linspace(0, min(CLIP_S, probe(path).times_s[-1]), count)):
        margin = (frame.shape[1] - frame.shape[0] * 4 // 3) // 2
        middle = frame[:, margin : frame.shape[1] - margin]
        yield cv2.resize(middle, (height_px * 4 // 3, height_px), interpolation=cv2.INTER_CUBIC)


def _race(contest: Contest, frames: list[np.ndarray]) -> dict[str, float]:
    contest.baseline(frames[0])  # warms up
    start_s = time.process_time()
    expected = [contest.baseline(frame) for frame in frames]
    marks_s = [time.process_time()]
    for _ in range(REPEATS):
        track = follow_face(frames, contest.ours)
        marks_s.append(time.process_time())
    baseline_s, ours_s = marks_s[0] - start_s, float(np.median(np.diff(marks_s)))
    person = _baseline_person(expected)
    ious = [overlaps(box, track.boxes[i]) for i, box in person.items() if track.found[i]]
    agreed = [iou for iou in ious if iou > SAME_FACE_IOU]
    return {
        "baseline_s": baseline_s,
        "ours_s": ours_s,
        "speedup": baseline_s / ours_s,
        "baseline_frames": len(person),
        "agreed_frames": len(agreed),
        "mean_iou": float(np.mean(agreed)) if agreed else np.nan,
    }


def _baseline_person(expected: list[np.ndarray]) -> dict[int, np.ndarray]:
    """The baseline's box on the seated person in each frame, picked without using our track."""
    seen = {frame: boxes for frame, boxes in enumerate(expected) if len(boxes)}
    if not seen:
        return {}
    seat = np.median([boxes[sides(boxes).argmax()] for boxes in seen.values()], axis=0)
    closest = {frame: boxes[overlaps(boxes, seat).argmax()] for frame, boxes in seen.items()}
    return {frame: box for frame, box in closest.items() if overlaps(box, seat) > SAME_FACE_IOU}


def run(videos: Path, folder: Path, repeats: int) -> None:
    races = pd.DataFrame(measure(videos)).groupby(["detector", "group", "height_px"], sort=False)
    rows = [
        {
            "Detector": detector,
            "Clips": f"{len(clips)} {group}, {height}p",
            "Baseline, CPU s": spread(list(clips.baseline_s), 2),
            "Speed-up": spread(list(clips.speedup)),
            "Found": f"{clips.agreed_frames.sum()} of {clips.baseline_frames.sum()}",
            "Mean IoU": spread(list(clips.mean_iou), 2) if clips.agreed_frames.any() else "",
        }
        for (detector, group, height), clips in races
    ]
    print_table("Face detectors", rows)
