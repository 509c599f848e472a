"""What the evaluate stage wrote for each model."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from engagement.datasets.audit import Audit
from engagement.evaluation.report.comparison import Comparison


@dataclass(frozen=True)
class Results:
    """The dictionaries go by the name that a model is shown under."""

    audit: Audit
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
            "SYNTHETIC DATA: these scores say nothing about real people." * self.audit.synthetic,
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
