"""Each step's answers on fixed inputs. Run as a program, this refreshes the table of steps.

python -m tests.released.steps [STEP_TO_RAISE...]
"""

import json
import os
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from engagement.datasets.checks import check_videos
from engagement.datasets.demo import render_demo
from engagement.datasets.index import index_dataset
from engagement.datasets.settings import DatasetSettings, DemoSettings, SplitSettings
from engagement.evaluation.metrics import score_split
from engagement.evaluation.report.comparison import compare
from engagement.faces.landmarks.columns import COLUMNS
from engagement.recordings.extraction import read_streams
from engagement.runtime.files import write_json
from engagement.store.cache import content_key
from engagement.store.fingerprints import (
    STEPS,
    TABLE,
    hash_step,
    hash_step_verbatim,
    with_steps_run,
)
from engagement.streams.augmentation import AugmentSettings, draw_recipe
from engagement.streams.effects import EFFECTS, Recipe
from engagement.streams.encoders.behaviour import with_changes
from engagement.streams.encoders.table import values_at
from engagement.streams.people import choose_person
from engagement.streams.stream import Stream
from engagement.training.fitting import fit_fold
from engagement.training.settings import ModelSettings
from engagement.video.footage import Footage
from tests.projects import BACKBONE
from tests.released.networks import CASES, logits_of
from tests.training.generated import fold_of, levels, ordered_sequences

ANSWERS = Path(__file__).with_name("steps.json")
# The steps whose results are the project's own pages or files, which the answers cannot cover.
RAISED_BY_ANY_EDIT = {"report"}


def answers(folder):
    """A list of numbers for each step."""
    render_demo(folder, DemoSettings())
    mp4, avi = (Footage(min(folder.rglob(f"*.{suffix}"))) for suffix in ("mp4", "avi"))
    times_s = np.linspace(0, 1.9, 4)

    def stream(backbone=None, crop="none", **options):
        detector = None if crop == "none" else {}
        given = {"frames": 4, "size": 32, "backbone": backbone, "detector": detector}
        return Stream(crop=crop, **given, **options).with_weights()

    def quarters(pictures):
        """The mean colour of each quarter, from 0 to 1."""
        halves = (half for picture in pictures for half in np.array_split(picture, 2))
        return [part.mean((0, 1)) / 255 for half in halves for part in np.array_split(half, 2, 1)]

    def track(crop):
        found = stream(crop=crop).follow(mp4, times_s)
        return [*found.boxes.ravel() / 100, *found.found]

    index = index_dataset(folder, DatasetSettings(), SplitSettings(folds=3), check_videos)
    face = stream(crop="haar", margin=0.1)
    fixed = {"noise": {"share": 0.1}, "translate": {"right": 0.1, "down": -0.1}, "flip": {}}
    fixed |= {"brightness": {"brightness": 1.2, "contrast": 0.8}, "blur": {"sigma": 1.5}}
    fixed |= {"elastic": {"alpha": 50, "sigma": 5}}
    recipes = [None, *(Recipe(kind=kind, seed=1, values=fixed[kind]) for kind in EFFECTS)]
    boxes = face.follow(mp4, times_s)
    drawn = [draw_recipe(kind, "", AugmentSettings()) for kind in EFFECTS]
    features = stream(BACKBONE, layer=2, grid=2).encode(mp4, times_s, None)[0, ::8]
    rows, person = predictions(), choose_person(avi).person
    found = {
        "core": list(bytes.fromhex(content_key({"a": [1, 2.5]}, np.arange(3.0)))[:4]),
        "decode": quarters(frame for own in (mp4, avi) for frame in own.frames(times_s[::3])),
        "check": [check.span_s for check in check_videos([mp4.video, avi.video])],
        "index": [
            zlib.crc32(table.to_csv().encode()) % 97 for table in (index.labels, index.folds)
        ],
        "demo": quarters(mp4.frames(times_s[1:2])),
        "stream": quarters(stream().read(avi)[2][-1:]),
        "sample": stream().sample(avi),
        "detect": track("haar"),
        "haar": track("haar"),
        "mtcnn": track("mtcnn"),
        # Following a head amplifies the rounding of each kind of processor, up to a few pixels.
        "people": [*person.boxes[0] / 100, *person.usual_box / 1000, *person.states],
        "follow": track("haar"),
        "pixels": quarters(face.encode(mp4, times_s, boxes, recipe)[1] for recipe in recipes),
        "augment": [value for recipe in drawn for value in recipe.values.values()],
        "onnx": features / np.abs(features).max(),
        "timm": features / np.abs(features).max(),
        "signals": [zlib.crc32(" ".join(COLUMNS).encode()) % 97],
        "behaviour": with_changes(0.5 + np.sin(np.arange(2000.0)).reshape(4, 500) / 3, times_s)[
            0, 500::8
        ],
        "table": np.nan_to_num(values_at(times_s, np.arange(9) / 8, np.arange(9.0)[:, None])),
        "train": [*trained_logits(), *(logit for case in CASES for logit in logits_of(case))],
        "score": [v for v in score_split(rows, levels()).values() if isinstance(v, float)],
        "report": compare({"a": rows}, levels().classes, ordered=True).scores["a"]["mae"].interval,
        "extract": [np.mean(array) for array in read_streams(mp4, {"face": face}).values()],
        "commands": [],
    }
    return {step: np.ravel(found[step]).astype(float).round(5).tolist() for step in STEPS}


def trained_logits():
    head = {"name": "vibed", "head_hidden": 8, "temporal": {"name": "lstm", "hidden": 8}}
    for network, training in (({"name": "pooled"}, {}), (head, {"epochs": 2})):
        model = ModelSettings(streams=["a"], network=network, training=training)
        data = fold_of(*ordered_sequences(60), train=40)
        fit = fit_fold(model, *data, task=levels(), seed=0, label=network["name"])
        yield from fit.validation_logits[0].tolist()


def predictions():
    logits = np.sin(np.arange(160.0) ** 2).reshape(1, 40, 4)
    facts = {"label": list("0123") * 10, "subject": np.repeat(list("abcde"), 8), "seed": 0}
    return levels().answers(logits / 2).join(pd.DataFrame(facts)).assign(majority="2")


def agree(found, released):
    return len(found) == len(released) and np.allclose(found, released, rtol=2e-3, atol=5e-3)


def versions_to_raise(edited, differing):
    """An edited step with new answers, or else each step whose new answers nothing explains."""
    raised = edited & (differing | RAISED_BY_ANY_EDIT)
    for step in STEPS:  # in this order, a step comes after those that it runs
        if step in differing and not with_steps_run([step]) & raised:
            raised.add(step)
    return raised


def refresh(named):
    table, released = (json.loads(file.read_text()) for file in (TABLE, ANSWERS))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"ENGAGEMENT_CACHE": f"{scratch}/.cache", "ENGAGEMENT_DEVICE": "cpu"}
        os.environ["ENGAGEMENT_PRECISION"] = "float32"
        found = answers(Path(scratch))
    known = table.keys() & STEPS.keys()
    edited = {step for step in known if table[step]["sha256"] != hash_step(step)}
    differing = {step for step in known if not agree(found[step], released[step])}
    raised = versions_to_raise(edited, differing) | set(named)
    versions = {step: table[step]["version"] + (step in raised) for step in known}
    hashes = {s: {"sha256": hash_step(s), "verbatim": hash_step_verbatim(s)} for s in STEPS}
    write_json(TABLE, {s: {"version": versions.get(s, 1), **hashes[s]} for s in STEPS})
    kept = found | {step: released[step] for step in known - differing}
    lines = ",\n".join(f'  "{step}": {json.dumps(kept[step])}' for step in STEPS)
    ANSWERS.write_text(f"{{\n{lines}\n}}\n")
    print("Raised:", ", ".join(sorted(raised)) or "none")
    print("Edited, with the same answers:", ", ".join(sorted(edited - raised)) or "none")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - STEPS.keys():
        sys.exit(f"{', '.join(unknown)}: not one of the steps {', '.join(STEPS)}")
    refresh(sys.argv[1:])
