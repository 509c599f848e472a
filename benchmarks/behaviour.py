"""`engagement measure` against the `mediapipe` package, on the same frames of the same clip.

MEDIAPIPE_PYTHON names a Python that has mediapipe 0.10.21. `make bench` sets it.
"""

import json
import os
import sys
from pathlib import Path

from benchmarks.clips import FPS, task_file, write_clip
from benchmarks.long_video import repeat_segment
from benchmarks.measuring import timed
from benchmarks.tables import print_table, spread

CASES = [((640, 480), 6), ((640, 480), 15), ((640, 480), 30), ((1920, 1080), 15)]
OURS = """
import engagement, os
def run(video, task, step):
    rate_hz = fps / step
    return engagement.measure(video, rate_hz=rate_hz, weights=os.path.dirname(task)).found.sum()
"""
THEIRS = """
import cv2, mediapipe
from mediapipe.tasks.python import BaseOptions, vision
def run(video, task, step):
    options = vision.FaceLandmarkerOptions(
        BaseOptions(task), vision.RunningMode.VIDEO,
        output_face_blendshapes=True, output_facial_transformation_matrixes=True)
    capture, number, found = cv2.VideoCapture(video), 0, 0
    with vision.FaceLandmarker.create_from_options(options) as marker:
        while capture.grab():
            if number % step == 0:
                frame = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
                image = mediapipe.Image(mediapipe.ImageFormat.SRGB, frame)
                found += bool(marker.detect_for_video(image, number * 1000 // fps).face_landmarks)
            number += 1
    return found
"""
# The first run pays for the imports, which the time of the whole process includes.
TIMER = """
import json, sys, time
video, task, (fps, step, runs) = *sys.argv[1:3], map(int, sys.argv[3:])
for _ in range(runs):
    cpu, clock = time.process_time(), time.perf_counter()
    faces = int(run(video, task, step))
    spent = dict(cpu=time.process_time() - cpu, clock=time.perf_counter() - clock, faces=faces)
print("\\n" + json.dumps(spent))
"""


def run(videos: Path, folder: Path, repeats: int) -> None:
    if not (peer := os.environ.get("MEDIAPIPE_PYTHON")):
        print("\nSet MEDIAPIPE_PYTHON to a Python with mediapipe 0.10.21 to time `measure`.")
        return
    task = task_file()
    programs = [(sys.executable, "-c", OURS + TIMER), (peer, "-c", THEIRS + TIMER)]
    sizes = dict.fromkeys(size for size, _ in CASES)
    clips = {size: write_clip(videos, folder / f"{size[1]}.mp4", 1, 10, size) for size in sizes}

    def spent(program: tuple[str, ...], clip: Path, rate_hz: int) -> dict[str, float]:
        output = timed(*program, clip, task, FPS, FPS // rate_hz, 2, cwd=folder).output
        return json.loads(next(line for line in output.splitlines() if line.startswith('{"cpu"')))

    rows = []
    for size, rate_hz in CASES:
        pairs = [[spent(each, clips[size], rate_hz) for each in programs] for _ in range(repeats)]
        row: dict[str, object] = {"Size": "{}×{}".format(*size), "Hz": rate_hz}
        row["Faces, ours and theirs"] = ", ".join(str(each["faces"]) for each in pairs[0])
        for key, name in ("cpu", "CPU"), ("clock", "Clock"):
            row[f"{name} s"] = spread([ours[key] for ours, _ in pairs], 2)
            row[f"{name}, times as fast"] = spread([b[key] / a[key] for a, b in pairs], 2)
        rows.append(row)
    print_table("`measure` against mediapipe on a 10 s clip, without imports", rows)

    rows = []
    for (width, height), clip in clips.items():
        repeat_segment(clip, longer := folder / "longer.mp4", 4)
        for seconds, video in (10, clip), (40, longer):
            row = {"Size": f"{width}×{height}", "Video, s": seconds}
            for name, program in zip(("Ours", "mediapipe"), programs, strict=True):
                timing = timed(*program, video, task, FPS, 2, 1, cwd=folder)
                row |= {f"{name}, s": f"{timing.seconds:.1f}", f"{name}, MB": round(timing.peak_mb)}
            rows.append(row)
    print_table("The whole process at 15 Hz, and its peak memory", rows)
