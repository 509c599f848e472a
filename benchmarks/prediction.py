"""`engagement predict` on long recordings, with models at the papers' sizes."""

import shutil
from pathlib import Path

import engagement
from benchmarks.clips import task_file, write_clip
from benchmarks.extraction import make_dataset
from benchmarks.long_video import repeat_segment
from benchmarks.measuring import timed
from benchmarks.tables import print_table
from tests.projects import Project

# The model, and the recording's length in minutes.
CASES = [("behaviour", 10), ("vibed_lstm", 2), ("refeip", 2)]


def train_models(videos: Path, folder: Path) -> tuple[Project, Path]:
    """One epoch on six clips: the speed of a prediction does not depend on the weights."""
    clips = make_dataset(videos, folder / "clips", 6, 10, (640, 480))
    models = ["behaviour", "vibed_lstm", "refeip"]
    engagement.init(folder / "project", dataset=folder / "clips", models=models)
    project = Project(folder / "project")
    shutil.copy(task_file(), project / "weights")
    project.set_params({"presets.paper.epochs": 1})
    project.run("dvc", "repro", *{f"train@{name}" for name, _ in CASES})
    return project, clips[1]


def run(videos: Path, folder: Path, repeats: int) -> None:
    project, clip = train_models(videos, folder)

    def predict(model: str, video: Path):
        options = "--model", f"models/{model}", "--out", folder / "windows.csv"
        return timed("engagement", "predict", video, *options, cwd=project.folder)

    minute = write_clip(videos, folder / "minute.mp4", 7, 60, (640, 480))
    cases = [(model, "10 s", 10, clip) for model in ("behaviour", "vibed_lstm", "refeip")]
    for model, minutes in CASES:
        repeat_segment(minute, recording := folder / f"{minutes}.mp4", minutes)
        cases.append((model, f"{minutes} min", 60 * minutes, recording))
    timings = [(f"`{model}`", *case, predict(model, video)) for model, *case, video in cases]
    measure = timed("engagement", "measure", clip, "--out", folder / "m.csv", cwd=project.folder)
    rows = []
    for name, length, seconds, timing in [("None: `measure`", "10 s", 10, measure), *timings]:
        rows.append(
            {
                "Model": name,
                "Recording": length,
                "Seconds": f"{timing.seconds:.1f}",
                "Against real time": f"{seconds / timing.seconds:.1f}×",
                "Peak MB": round(timing.peak_mb),
            }
        )
    print_table("Prediction", rows)
