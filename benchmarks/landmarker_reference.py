"""Compare our Face Landmarker with the `mediapipe` package, run by a Python that has 0.10.21.

python -m benchmarks.landmarker_reference VIDEOS TASK_FILE MEDIAPIPE_PYTHON
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from engagement.faces.follow import follow_face
from engagement.faces.landmarks.columns import BLENDSHAPES, COLUMNS, POSE
from engagement.faces.landmarks.meter import Face, FaceMeter
from engagement.faces.mtcnn import MtcnnDetector
from engagement.faces.settings import MtcnnSettings
from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import probe

RATE_HZ = 5
MAX_FRAMES = 60
OUTER_EYE_CORNERS = [33, 263]
IRIS_CENTRES = [468, 473]
# Those with one person, near enough for the package's own detector, or with nobody.
WEBCAM = ["clmtrackr_*", "pyfeat_*", "intel_bottles_no_face.mp4"]

# In video mode the package crops from the last mesh, as we do, and then smooths the points.
PACKAGE_PROGRAM = """
import json, sys, mediapipe, numpy
from mediapipe.tasks.python import BaseOptions, vision
task, archive, mode, step_ms = sys.argv[1:]
options = vision.FaceLandmarkerOptions(
    BaseOptions(task), vision.RunningMode[mode],
    output_face_blendshapes=True, output_facial_transformation_matrixes=True)
answers = []
for clip in numpy.load(archive).values():
    with vision.FaceLandmarker.create_from_options(options) as marker:
        for number, frame in enumerate(clip):
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, frame)
            found = (marker.detect(image) if mode == "IMAGE"
                     else marker.detect_for_video(image, number * int(step_ms)))
            answers.append(found.face_landmarks and dict(
                points=[[p.x * image.width, p.y * image.height] for p in found.face_landmarks[0]],
                scores={score.category_name: score.score for score in found.face_blendshapes[0]},
                matrix=found.facial_transformation_matrixes[0].tolist()))
print(json.dumps(answers))
"""


def read_clips(videos: Path) -> list[np.ndarray]:
    """The start of each webcam video, of a turning head, and of 18 clips of six actors."""
    paths = [path for pattern in WEBCAM for path in sorted(videos.glob(f"webcam/{pattern}"))]
    paths += [videos / "groups/intel_one_turning.mp4"]
    paths += sorted(videos.glob("java_sed/clips/0[1-6]-*"))[::8]
    times_s = [np.arange(0, probe(path).times_s[-1], 1 / RATE_HZ)[:MAX_FRAMES] for path in paths]
    return [np.array(list(read_frames(*pair))) for pair in zip(paths, times_s, strict=True)]


def ask_package(python: Path, task_file: Path, clips: list[np.ndarray], mode: str) -> list:
    """For each frame of each clip, the points, the scores and the pose's matrix, or nothing."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / "clips.npz"
        np.savez(archive, *clips)
        arguments = [task_file, archive, mode, str(1000 // RATE_HZ)]
        return json.loads(subprocess.check_output([python, "-c", PACKAGE_PROGRAM, *arguments]))


def differences(face: Face, answer: dict) -> dict[str, float]:
    values = dict(zip(COLUMNS, face.values.tolist(), strict=True))
    points = np.array(answer["points"])
    miss_px = np.linalg.norm(face.points[:, :2] - points, axis=1).mean()
    # OpenCV's angles are anticlockwise about x, y and z.
    about_x, about_y, about_z = cv2.RQDecomp3x3(np.array(answer["matrix"])[:3, :3])[0]
    angles = zip(POSE, (about_y, -about_x, -about_z), strict=True)
    scores = [abs(values[name] - answer["scores"][name]) for name in BLENDSHAPES]
    return {
        "landmarks_percent_of_pupil_distance": 100 * miss_px / _span(points, IRIS_CENTRES),
        "landmarks_percent_of_outer_corners": 100 * miss_px / _span(points, OUTER_EYE_CORNERS),
        **{name: abs(values[name] - angle) for name, angle in angles},
        "blendshapes": float(np.mean(scores)),
    }


def _span(points: np.ndarray, ends: list[int]) -> float:
    return float(np.linalg.norm(np.subtract(*points[ends])))


def agreement(faces: list[Face | None], answers: list) -> dict[str, float]:
    """Mean absolute differences over the frames in which both found a face."""
    pairs = list(zip(faces, answers, strict=True))
    rows = [differences(face, answer) for face, answer in pairs if face and answer]
    return {
        "frames": len(pairs),
        "face_in_both": len(rows),
        "face_only_in_ours": sum(bool(face and not answer) for face, answer in pairs),
        "face_only_in_theirs": sum(bool(answer and not face) for face, answer in pairs),
        **{name: round(float(np.mean([row[name] for row in rows])), 4) for name in rows[0]},
    }


def compare(videos: Path, task_file: Path, python: Path) -> dict[str, object]:
    """Agreement with both of the package's modes, and our time without decoding or MTCNN."""
    clips, detector = read_clips(videos), MtcnnDetector(MtcnnSettings())
    tracks = [follow_face(clip, detector) for clip in clips]
    meter = FaceMeter(task_file)
    cv2.setNumThreads(1)
    started = time.process_time()
    faces = [face for pair in zip(clips, tracks, strict=True) for face in meter.faces(*pair)]
    cpu_ms = 1000 * (time.process_time() - started)
    return {"cpu_ms_per_face": round(cpu_ms / sum(map(bool, faces)), 2)} | {
        f"{mode.lower()}_mode": agreement(faces, ask_package(python, task_file, clips, mode))
        for mode in ("VIDEO", "IMAGE")
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="the folder with webcam/, groups/ and java_sed/")
    parser.add_argument("task_file", type=Path, help="face_landmarker.task")
    parser.add_argument("python", type=Path, help="a Python with mediapipe 0.10.21")
    arguments = parser.parse_args()
    print(json.dumps(compare(arguments.videos, arguments.task_file, arguments.python), indent=2))
