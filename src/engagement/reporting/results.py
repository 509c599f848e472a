"""Gathering what the evaluate stage wrote for each model."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from engagement.evaluation.comparison import Comparison, compare
from engagement.project import paths
from engagement.storage.dataset import DatasetFacts, read_facts
from engagement.storage.tables import read_table


@dataclass(frozen=True)
class Results:
    """The dictionaries go by the name that a model is shown under."""

    facts: DatasetFacts
    comparison: Comparison
    metrics: dict[str, dict[str, Any]]
    tests: dict[str, pd.DataFrame]
    curves: dict[str, pd.DataFrame]

    @property
    def caption(self) -> str:
        """What a reader must know to judge the scores."""
        rows = next(iter(self.tests.values()))
        preset = next(iter(self.metrics.values()))["preset"]
        folds, seeds = rows.fold.nunique(), rows.seed.nunique()
        subjects = self.comparison.subjects
        people = f" of {len(subjects)} unseen {'people' if len(subjects) > 1 else 'person'}"
        sentences = [
            "SYNTHETIC DATA: these scores say nothing about real people." * self.facts.synthetic,
            f"Scores on {rows.clip_id.nunique():,} test clips"
            + people * (subjects != [""])
            + (f", pooled over {folds} folds" if folds > 1 else "")
            + (f", averaged over {seeds} seeds" if seeds > 1 else ", with one seed")
            + f", at the settings in params.yaml and preset {preset}.",
            self.comparison.why_no_intervals
            or "Brackets hold 95% intervals, by resampling people.",
        ]
        if constant := [name for name, own in self.tests.items() if own.predicted.nunique() == 1]:
            sentences.append(f"The same answer for every clip: {', '.join(constant)}.")
        if any(metrics["person_baseline"] for metrics in self.metrics.values()):
            sentences.append(
                "A person baseline also sees that person's other, unlabelled clips, so it has "
                "more information than the rest."
            )
        return " ".join(filter(None, sentences))


def read_results(models: list[str]) -> Results:
    metrics, tests, curves = {}, {}, {}
    for name in models:
        scores = json.loads((paths.METRICS / f"{name}.json").read_bytes())
        shown = f"{name} (person baseline)" if scores["person_baseline"] else name
        predictions = read_table(paths.PREDICTIONS / f"{name}.csv", numbers="fold|seed|p_.*")
        metrics[shown] = scores
        tests[shown] = predictions[predictions.split == "test"]
        curves[shown] = read_table(paths.CURVES / f"{name}.csv", numbers=".*")
    facts = read_facts()
    comparison = compare(tests, facts.classes, ordered=facts.ordered)
    return Results(facts, comparison, metrics, tests, curves)
