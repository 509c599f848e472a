"""Time and peak memory of the stages before training, for long recordings in many windows."""

import re
from pathlib import Path

import av
import numpy as np
from ruamel.yaml import YAML

import engagement
from benchmarks.long_video import repeat_segment
from benchmarks.measuring import timed
from benchmarks.tables import print_table

RECORDINGS, FPS, SIDE_PX, WINDOW_S = 8, 1, 32, 10
STAGES = ("index", "people", "sample tiny", "faces tiny", "augment", "features tiny")
# With next to no arithmetic, whatever is spent for each window shows.
PLUGIN = """
import numpy as np
from engagement.streams.stream import ENCODERS, Encoder

@ENCODERS.register("colour")
class Colour(Encoder):
    def encode(self, view):
        return np.stack([picture.mean((0, 1)) for picture in view.pictures()])
"""


def write_recording(path: Path, minutes: int, seed: int) -> None:
    """Noise in H.264, with a keyframe for each window."""
    segment, shape = path.parents[1] / "segment.mp4", (WINDOW_S * FPS, SIDE_PX, SIDE_PX, 3)
    with av.open(segment, "w") as container:
        stream = container.add_stream("libx264", FPS, width=SIDE_PX, height=SIDE_PX)
        for picture in np.random.default_rng(seed).integers(0, 256, shape, np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
    repeat_segment(segment, path, minutes * 60 // WINDOW_S)


def make_project(folder: Path, minutes: int) -> Path:
    """Each recording has a label for every minute."""
    (root := folder / "study").mkdir(parents=True)
    rows = ["file,start,end,label"]
    for number in range(RECORDINGS):
        write_recording(root / f"{number}.mp4", minutes, number)
        rows += [f"{number}.mp4,{at}:00,{at + 1}:00,{at % 2}" for at in range(minutes)]
    (root / "labels.csv").write_text("\n".join(rows))
    engagement.init(project := folder / "project", dataset=root)
    (project / "plugins/colour.py").write_text(PLUGIN)
    params = YAML().load(project / "params.yaml")
    params["dataset"]["window_s"] = WINDOW_S
    params["streams"] = {"tiny": {"frames": 4, "crop": "none", "size": 16, "encoder": "colour"}}
    params["models"] = {"pooled": {**params["models"]["pooled"], "streams": ["tiny"]}}
    YAML().dump(params, project / "params.yaml")
    timed("python", "-m", "stages.code", cwd=project)
    return project


def measure(name: str, project: Path) -> dict[str, object]:
    timings = {s: timed("python", "-m", *f"stages.{s}".split(), cwd=project) for s in STAGES}
    return {
        "Run": name,
        "Windows computed": re.findall(r"(\d+) computed", timings["features tiny"].output)[0],
        **{f"{stage.split()[0]}, s": f"{own.seconds:.1f}" for stage, own in timings.items()},
        "Peak MB": round(max(own.peak_mb for own in timings.values())),
    }


def run(videos: Path, folder: Path, repeats: int) -> None:
    rows = []
    for minutes in (15, 60):
        project = make_project(folder / str(minutes), minutes)
        rows.append(measure(f"{RECORDINGS} × {minutes} min", project))
    labels = project / "data/raw/labels.csv"
    labels.write_text(labels.read_text().replace("\n0.mp4,5:00,", "\n0.mp4,5:02,"))
    rows.append(measure("One interval corrected", project))
    print_table("Recordings in windows of 10 s", rows)
