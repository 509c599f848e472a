"""The stage that scores one model on its validation and test clips."""

import math

import numpy as np
import pandas as pd

from engagement.evaluation.metrics import describe_model, score_answered, score_split
from engagement.evaluation.testing import face_rates, predict_tests
from engagement.models.saved import SavedModel, read_saved_model
from engagement.pipeline import paths
from engagement.pipeline.outputs import read_facts
from engagement.pipeline.params import PLUGINS, Params
from engagement.pipeline.stages.streams import read_people
from engagement.pipeline.stages.train import open_reader, read_target
from engagement.runtime.devices import set_up_torch
from engagement.runtime.files import write_json
from engagement.store.shards import ClipName, ClipStore
from engagement.store.tables import read_table, write_table


def evaluate(params: Params, name: str) -> None:
    set_up_torch()
    model = read_saved_model(paths.MODELS / name, PLUGINS.glob("*.py"))
    task, table, facts = model.task, read_target(str(model.target)), read_facts()
    tests = table[table.split == "test"]
    clips = sorted(set(map(ClipName, tests.clip_id)))
    reader = open_reader(params, model.streams, set(clips))
    answers, reasons = predict_tests(paths.MODELS / name, model, reader, tests)
    answers["face_rate"] = answers.clip_id.map(_face_rates(model, clips))
    validation = read_table(paths.VALIDATION / f"{name}.csv", numbers="fold|seed|p_.*")
    # The baseline may know no more than the model does, so it sees the training labels alone.
    training = table[table.split == "train"].groupby("fold").label
    table["majority"] = table.fold.map({fold: task.baseline(own) for fold, own in training})
    predictions = table.merge(pd.concat([validation, answers]), on=["fold", "clip_id"])
    splits = {split: predictions[predictions.split == split] for split in ("validation", "test")}
    scores = {split: score_split(rows, task) for split, rows in splits.items()}
    metrics = {
        **describe_model(model),
        "clips_left_out": sum(facts.left_out.values()),
        **({"subset": facts.subset} if facts.subset else {}),
        **scores,
        "test_with_face": score_answered(splits["test"], task),
        "chosen": [{"fold": m.fold, "seed": m.seed, **m.chosen} for m in model.members],
    }
    confusion = splits["test"][["label", "predicted"]].rename(columns={"label": "actual"})
    if not task.classes:  # DVC's plot needs a few steps to count
        confusion = confusion.astype(float)
        step = 10 ** math.floor(math.log10(np.ptp(confusion.actual) / 2 or 1))
        confusion = ((confusion / step).round() * step).round(9)
    write_table(paths.PREDICTIONS / f"{name}.csv", predictions)
    write_table(paths.CONFUSION / f"{name}.csv", confusion)
    write_table(paths.REASONS / f"{name}.csv", reasons)
    write_json(paths.METRICS / f"{name}.json", metrics)
    summary = "MAE {mae:.3f} (the mean's {mean_baseline_mae:.3f}), concordance {concordance:.3f}"
    if task.classes:
        summary = (
            "accuracy {accuracy:.3f} (majority {majority_accuracy:.3f}), macro-F1 {macro_f1:.3f}"
        )
    print(
        f"evaluate@{name}: "
        + "; ".join(f"{split} {summary.format(**own)}" for split, own in scores.items())
        + ", on synthetic data" * model.trained_on.synthetic
        + "; with no subjects given, this may be too high" * (not model.trained_on.subjects)
    )


def _face_rates(model: SavedModel, clips: list[ClipName]) -> dict[str, float]:
    steps = paths.SAMPLES, paths.FACES, paths.FEATURES
    stores = {
        stream: [ClipStore.open(step / name) for step in steps]
        for name, stream in model.streams.items()
    }
    return face_rates(dict(zip(clips, map(read_people(), clips), strict=True)), stores)
