"""Results for an indexed dataset, with given answers in place of a trained model's."""

import json

import numpy as np
import pandas as pd

from engagement.evaluation.metrics import score_answered, score_split
from engagement.evaluation.report.results import ModelResults, Results
from engagement.models.task import task_of
from tests.projects import REPOSITORY


def results_of(index, answers, face_rates=None):
    """`answers` has, for each model, a function from its test rows to its predictions."""
    task, folds = task_of(index.classes, ordered=index.ordered), index.folds.merge(index.labels)
    rates = pd.Series(1.0 if face_rates is None else face_rates, index.labels.clip_id)
    description = json.loads((REPOSITORY / "tests/released/version1/model/model.json").read_text())
    description["streams"] = {}
    description["streams"]["face"] = {"frames": 4, "detector": {"name": "haar"}, "size": 32}
    description["streams"]["face"] |= {"margin": 0, "encoder": {"name": "pixels"}}
    models = {}
    for name, answer in answers.items():
        tests = folds[folds.split == "test"].assign(seed=0, majority=task.baseline(folds.label))
        tests = tests.assign(predicted=answer(tests), face_rate=tests.clip_id.map(rates))
        sure = np.linspace(0.5, 1, len(tests))
        for own in task.classes:
            tests[f"p_{own}"] = np.where(tests.predicted == own, sure, (1 - sure) / task.outputs)
        metrics = {"preset": "paper", "synthetic": False, "person_baseline": False}
        metrics |= {"parameters": 12_345_678, "pretrained": False}
        metrics |= {"test": score_split(tests, task), "test_with_face": score_answered(tests, task)}
        models[name] = ModelResults(metrics, description, tests, pd.DataFrame(), pd.DataFrame())
    return Results(
        "engagement",
        index.classes,
        index.ordered,
        index.audit,
        models,
        ratings=index.ratings,
        folds=folds,
        traits=index.traits,
        face_rates={"face": rates},
    )
