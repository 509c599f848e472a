"""What the evaluate stage wrote for the models of one target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from engagement.datasets.audit import Audit
from engagement.evaluation.report.comparison import Comparison, compare

NO_SUBJECTS = (
    "SCORES MAY BE TOO HIGH: the dataset does not say who is in each clip, so one person can be in "
    "both training and test clips."
)
PERSON_BASELINE = (
    "These models also see each person's other, unlabelled clips. That is more information than "
    "the rest have, so the scores cannot be compared with theirs."
)


@dataclass(frozen=True)
class ModelResults:
    metrics: dict[str, Any]
    tests: pd.DataFrame
    curves: pd.DataFrame
    reasons: pd.DataFrame


@dataclass(frozen=True)
class Results:
    target: str
    classes: list[str]  # none for a continuous score
    ordered: bool
    audit: Audit
    models: dict[str, ModelResults]  # by the name that each is shown under
    ratings: pd.DataFrame  # clip_id, rater, label

    @cached_property
    def comparison(self) -> Comparison:
        tests = {name: model.tests for name, model in self.models.items()}
        return compare(tests, self.classes, ordered=self.ordered)

    @property
    def apart(self) -> list[str]:
        """The models with a person baseline."""
        return [name for name, model in self.models.items() if model.metrics["person_baseline"]]

    @property
    def warning(self) -> str:
        """What must stand beside every table and figure."""
        synthetic = (
            "SYNTHETIC DATA: these scores say nothing about real people." * self.audit.synthetic
        )
        return f"{synthetic} {NO_SUBJECTS * (not self.audit.has_subjects)}".strip()

    @property
    def caption(self) -> str:
        """What a reader must know to judge the scores."""
        first = next(iter(self.models.values()))
        rows, subjects = first.tests, self.comparison.subjects
        folds, seeds = rows.fold.nunique(), rows.seed.nunique()
        people = f" of {len(subjects)} unseen {'people' if len(subjects) > 1 else 'person'}"
        sentences = [
            self.warning,
            f"Scores on {rows.clip_id.nunique():,} test clips"
            + people * (subjects != [""])
            + (f", pooled over {folds} folds" if folds > 1 else "")
            + (f", averaged over {seeds} seeds" if seeds > 1 else ", with one seed")
            + f", at the settings in params.yaml and preset {first.metrics['preset']}.",
            self.comparison.why_no_intervals
            or "Brackets hold 95% intervals, by resampling people.",
        ]
        constant = [
            name
            for name, model in self.models.items()
            if (model.tests.groupby(["fold", "seed"]).predicted.nunique() == 1).all()
        ]
        if constant:
            sentences.append(f"The same answer for every clip of a fold: {', '.join(constant)}.")
        if faceless := [f"{n:,} for {name}" for name, n in self.clips_without_face.items() if n]:
            sentences.append(
                "They include clips with no face, which `predict` would not answer: "
                f"{', '.join(faceless)}."
            )
        return " ".join(filter(None, sentences))

    @property
    def clips_without_face(self) -> dict[str, int]:
        known = {name: model.metrics["test_with_face"] for name, model in self.models.items()}
        return {name: own["clips_without_face"] for name, own in known.items() if own}
