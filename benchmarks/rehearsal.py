"""The whole pipeline on tiny clips with DAiSEE's layout and counts, and on a tenth of them."""

import hashlib
from pathlib import Path

import cv2
import matplotlib.cbook
import numpy as np

import engagement
from benchmarks.measuring import timed
from benchmarks.tables import print_table
from tests.datasets.daisee_tree import write_daisee_tree
from tests.projects import BACKBONE, Project
from tests.videos import write_video

STREAM = {"frames": 4, "size": 32, "backbone": BACKBONE}
HEAD = {"name": "vibed", "head_hidden": 32, "temporal": {"name": "lstm", "hidden": 32}}
PARAMS = {
    "streams": {"scene": STREAM | {"crop": "none"}, "face": STREAM | {"crop": "haar"}},
    "models": {
        "small": {"streams": ["scene", "face"], "network": HEAD, "training": {"epochs": 1}},
        "pooled": {"streams": ["scene", "face"], "network": {"name": "pooled"}},
    },
}
STEPS = {
    "`index`": ["index"],
    "`people`": ["people"],
    "`sample`, `faces` and `augment`": ["faces", "coverage", "augment"],
    "`features`": ["features"],
    "`train`, a small LSTM": ["train@small"],
    "`train`, `pooled`": ["train@pooled"],
    "`evaluate`": ["evaluate"],
    "`report`": ["report"],
}
PORTRAIT = cv2.imread(str(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
FACE = cv2.resize(PORTRAIT[40:400, 80:440, ::-1], (64, 64), interpolation=cv2.INTER_AREA)


def write_tiny_clip(path: Path) -> None:
    random = np.random.default_rng(list(hashlib.sha256(path.name.encode()).digest()))
    frames = [(FACE * random.uniform(0.6, 1, 3)).astype(np.uint8) for _ in range(4)]
    write_video(path, frames, fps=2)


def rehearse(folder: Path, scale: float) -> dict[str, str]:
    written = write_daisee_tree(folder / "daisee", write_tiny_clip, scale=scale)
    engagement.init(folder / "project", dataset=folder / "daisee")
    project = Project(folder / "project")
    project.set_params(PARAMS)
    cache = {"ENGAGEMENT_CACHE": folder.parent / f"cache{scale}"}

    def repro(*arguments: str):
        return timed("dvc", "repro", *arguments, cwd=project.folder, **cache)

    # The export happens once on a machine, and its memory would hide any growth.
    first = folder / "daisee" / written.rows[0]["path"]
    timed("engagement", "extract", first, "--out", folder / "out", cwd=project.folder, **cache)
    repro("demo")
    timings = {name: repro(*targets) for name, targets in STEPS.items()}
    total_s = sum(timing.seconds for timing in timings.values())
    clips = len(written.rows) + len(written.unlabelled) + 1
    results = {"Clips on disk": f"{clips:,}"}
    results |= {f"{name}, s": f"{timing.seconds:.1f}" for name, timing in timings.items()}
    results["All of these, ms per clip"] = f"{total_s / clips * 1000:.0f}"
    results["Peak MB in `features`"] = f"{timings['`features`'].peak_mb:.0f}"
    repro()
    results["`dvc repro` with nothing to do, s"] = f"{repro().seconds:.1f}"
    project.add_clip()
    added = repro("features")
    assert added.output.count(": 1 computed") == 6, added.output
    results["Features after adding a clip, s"] = f"{added.seconds:.1f}"
    return results


def run(videos: Path, folder: Path, repeats: int) -> None:
    small, full = (rehearse(folder / str(scale), scale) for scale in (0.1, 1))
    rows = [{"Measure": name, "A tenth": small[name], "Full size": full[name]} for name in full]
    print_table("Rehearsal, each step through DVC", rows)
