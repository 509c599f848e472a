"""The stage that scores one model on its validation and test clips."""

import pandas as pd

from engagement.evaluation.metrics import score_split
from engagement.evaluation.testing import predict_tests
from engagement.models.saved import read_saved_model
from engagement.pipeline import paths
from engagement.pipeline.outputs import read_facts, read_labelled_folds
from engagement.pipeline.params import PLUGINS, Params
from engagement.pipeline.stages.train import open_reader
from engagement.runtime.devices import set_up_torch
from engagement.runtime.files import write_json
from engagement.store.shards import ClipName
from engagement.store.tables import read_table, write_table


def evaluate(params: Params, name: str) -> None:
    set_up_torch()
    model = read_saved_model(paths.MODELS / name, PLUGINS.glob("*.py"))
    table = read_labelled_folds()
    tests = table[table.split == "test"]
    reader = open_reader(params, model.streams, set(map(ClipName, tests.clip_id)))
    validation = read_table(paths.VALIDATION / f"{name}.csv", numbers="fold|seed|p_.*")
    answers = pd.concat([validation, predict_tests(paths.MODELS / name, model, reader, tests)])
    # The baseline may know no more than the model does, so it sees the training labels alone.
    training = table[table.split == "train"].groupby("fold").label
    table["majority"] = table.fold.map(training.agg(model.task.baseline))
    predictions = table.merge(answers, on=["fold", "clip_id"])
    splits = {split: predictions[predictions.split == split] for split in ("validation", "test")}
    scores = {split: score_split(rows, model.task) for split, rows in splits.items()}
    metrics = {
        "preset": model.trained_on.preset,
        "synthetic": model.trained_on.synthetic,
        "parameters": model.parameters,
        "pretrained": model.network.reads == "features" or bool(model.network.pretrained_weights),
        "person_baseline": model.person_baseline,
        "clips_left_out": sum(read_facts().left_out.values()),
        **scores,
        "chosen": [{"fold": m.fold, "seed": m.seed, **m.chosen} for m in model.members],
    }
    confusion = splits["test"][["label", "predicted"]].rename(columns={"label": "actual"})
    write_table(paths.PREDICTIONS / f"{name}.csv", predictions)
    write_table(paths.CONFUSION / f"{name}.csv", confusion)
    write_json(paths.METRICS / f"{name}.json", metrics)
    test = scores["test"]
    print(
        f"evaluate@{name}: test accuracy {test['accuracy']:.3f} (majority "
        f"{test['majority_accuracy']:.3f}), macro-F1 {test['macro_f1']:.3f}"
        + (", on synthetic data" if model.trained_on.synthetic else "")
    )
