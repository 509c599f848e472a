"""Compare our whole-frame MTCNN with the `mtcnn` package, run by a Python that has TensorFlow.

python -m benchmarks.mtcnn_reference VIDEOS TENSORFLOW_PYTHON [--record]
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from engagement.faces.boxes import overlaps
from engagement.faces.mtcnn import MtcnnDetector
from engagement.faces.settings import MtcnnSettings
from engagement.video.sampling import sample_frames
from tests.faces.scenes import recorded_frames

RECORDED_ANSWERS = Path(__file__).parents[1] / "tests/faces/mtcnn_package.json"

# Without post-processing, the package neither rounds a box nor cuts it to the frame.
PACKAGE_PROGRAM = """
import json, sys, mtcnn, numpy
detect = mtcnn.MTCNN().detect_faces
options = dict(output_type="numpy", box_format="xyxy", postprocess=False)
frames = numpy.load(sys.argv[1]).values()
print(json.dumps([detect(frame, **options)[:, 1:].round(4).tolist() for frame in frames]))
"""


def ask_package(python: Path, frames: list[np.ndarray]) -> list[list[list[float]]]:
    """For each frame, a row for each face: the box, the probability, five x and five y."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / "frames.npz"
        np.savez(archive, *frames)
        return json.loads(subprocess.check_output([python, "-c", PACKAGE_PROGRAM, archive]))


def compare(videos: Path, python: Path) -> dict[str, float]:
    """Agreement on 16 frames of each webcam video and 2 of every fourth java_sed clip."""
    counts = dict.fromkeys(sorted(videos.glob("webcam/*")), 16)
    counts |= dict.fromkeys(sorted(videos.glob("java_sed/clips/*"))[::4], 2)
    frames = [frame for path, count in counts.items() for frame in sample_frames(path, count)]
    detector = MtcnnDetector(MtcnnSettings())
    same_frames, ious, landmark_errors_px = 0, [], []
    for frame, answer in zip(frames, ask_package(python, frames), strict=True):
        (ours,), theirs = detector.detect([frame]), np.reshape(answer, (-1, 15))
        table = overlaps(ours.boxes[:, None], theirs[:, :4])
        pairs = np.argwhere(table > 0.5)
        same_frames += len(pairs) == len(ours.boxes) == len(theirs)
        for our, their in pairs:
            ious.append(table[our, their])
            landmark_errors_px.append(abs(ours.landmarks[our].T.ravel() - theirs[their, 5:]).max())
    return {
        "frames": len(frames),
        "frames_with_same_faces": same_frames,
        "faces": len(ious),
        "mean_iou": float(np.mean(ious)),
        "lowest_iou": float(min(ious)),
        "largest_landmark_error_px": float(max(landmark_errors_px)),
    }


def record(python: Path) -> None:
    """Store the package's answers for the generated frames that the tests check."""
    frames = recorded_frames()
    answers = zip(frames, ask_package(python, list(frames.values())), strict=True)
    lines = ",\n".join(f'  "{name}": {json.dumps(answer)}' for name, answer in answers)
    RECORDED_ANSWERS.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="the folder with webcam/ and java_sed/")
    parser.add_argument("python", type=Path, help="a Python with mtcnn and TensorFlow")
    parser.add_argument("--record", action="store_true", help="also renew the tests' answers")
    arguments = parser.parse_args()
    if arguments.record:
        record(arguments.python)
    print(json.dumps(compare(arguments.videos, arguments.python), indent=2))
