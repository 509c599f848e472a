"""All that a report says of the models of one target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from engagement.datasets.audit import Audit
from engagement.datasets.groups import GROUP_PREFIX
from engagement.datasets.traits import TRAITS
from engagement.evaluation.report.comparison import MIN_SUBJECTS, Comparison, compare
from engagement.evaluation.report.groups import Group, divide
from engagement.evaluation.report.shortcuts import Shortcuts, check_shortcuts

SUBSET = "SUBSET ONLY: these scores are of a part of the dataset."
SUBSET_MODEL = "SUBSET MODEL: the model was trained on a part of its own dataset."
SYNTHETIC = "SYNTHETIC DATA: these scores say nothing about real people."
NO_SUBJECTS = (
    "SCORES MAY BE TOO HIGH: the dataset does not say who is in each clip, so one person can be in "
    "both training and test clips."
)
PERSON_BASELINE = (
    "These models also see each person's other, unlabelled clips. That is more information than "
    "the rest have, so the scores cannot be compared with theirs."
)
# A model counts as collapsed from this share of one answer, if the labels are not as one-sided.
NEARLY_ALL = 0.95
# Scores count as one answer if they spread less than this share of the labels' spread.
LEAST_SPREAD = 0.01


@dataclass(frozen=True)
class ModelResults:
    metrics: dict[str, Any]
    description: dict[str, Any]  # its model.json
    tests: pd.DataFrame
    curves: pd.DataFrame  # empty if its training is not at hand
    reasons: pd.DataFrame

    @cached_property
    def collapse(self) -> str:
        """In words, how the model gives the same answer whatever it is shown; or else empty."""
        pairs, fits = self.tests[["label", "predicted"]], [self.tests.fold, self.tests.seed]
        distinct = pairs.groupby(fits).nunique()
        constant = distinct.predicted == 1
        if "concordance" in self.metrics["test"]:
            spread = pairs.astype(float).groupby(fits).std()
            constant = spread.predicted < LEAST_SPREAD * spread.label
        constant = constant[distinct.label > 1]
        if constant.any():
            some = f"collapsed in {constant.sum()} of {len(constant)} fits"
            return "collapsed: one answer" if constant.all() else some
        shares = self.tests.predicted.value_counts(normalize=True)
        if shares.iloc[0] >= NEARLY_ALL > (self.tests.label == shares.index[0]).mean():
            return f"nearly collapsed: one answer for {int(100 * shares.iloc[0])}% of clips"
        return ""


@dataclass(frozen=True)
class External:
    """How a model was tested on a dataset other than its own."""

    warning: str
    notes: list[str]
    device: str
    versions: dict[str, str]
    features_made_on: list[str]


@dataclass(frozen=True)
class Results:
    target: str
    classes: list[str]  # none for a continuous score
    ordered: bool
    audit: Audit
    models: dict[str, ModelResults]  # by the name that each is shown under
    ratings: pd.DataFrame  # clip_id, rater, label
    folds: pd.DataFrame  # fold, clip_id, split, subject, label; the shortcut checks train on these
    traits: pd.DataFrame  # as in `Index`
    face_rates: dict[str, pd.Series]  # by stream, and then by clip ID
    external: External | None = None
    lacking: Sequence[str] = ()  # the project's models that the report leaves out

    @property
    def tests(self) -> pd.DataFrame:
        """The first model's predictions. Every model has the same clips and labels."""
        return next(iter(self.models.values())).tests

    @property
    def main_scores(self) -> tuple[str, str]:
        """The two that smaller tables give. Figures draw the second."""
        return ("accuracy", "macro_f1") if self.classes else ("mae", "concordance")

    @cached_property
    def comparison(self) -> Comparison:
        tests = {name: model.tests for name, model in self.models.items()}
        return compare(tests, self.classes, ordered=self.ordered)

    @cached_property
    def shortcuts(self) -> Shortcuts:
        table, distinct = self.traits.set_index("clip_id"), dict[str, pd.Series]()
        for stream, rates in self.face_rates.items():  # streams often share their faces
            if not any(map(rates.equals, distinct.values())):
                distinct[stream] = rates
        traits = {
            "face coverage" + f" ({stream})" * (len(distinct) > 1): rates
            for stream, rates in distinct.items()
        }
        traits |= {words: table[column] for column, words in TRAITS.items()}
        return check_shortcuts(traits, self.folds, self.tests, self.classes, ordered=self.ordered)

    @cached_property
    def groups(self) -> dict[str, list[Group]]:
        """By the name of the column."""
        table, clips = self.traits.set_index("clip_id"), self.folds.drop_duplicates("clip_id")
        tests = {name: model.tests for name, model in self.models.items()}
        return {
            column.removeprefix(GROUP_PREFIX): divide(
                table[column], clips, tests, self.face_rates, self.classes, ordered=self.ordered
            )
            for column in table
            if column.startswith(GROUP_PREFIX)
        }

    @property
    def apart(self) -> list[str]:
        """The models with a person baseline."""
        return [name for name, model in self.models.items() if model.metrics["person_baseline"]]

    @property
    def warning(self) -> str:
        """What must stand beside every table and figure."""
        models = self.models.values()
        is_synthetic = self.audit.synthetic or any(own.metrics["synthetic"] for own in models)
        people = NO_SUBJECTS * (not self.audit.has_subjects)
        doubt = self.external.warning if self.external else people
        subset = SUBSET * bool(self.audit.subset)
        if self.external and any(own.metrics.get("subset") for own in models):
            subset = SUBSET_MODEL
        return " ".join(filter(None, [SYNTHETIC * is_synthetic, subset, doubt]))

    @property
    def why_no_intervals(self) -> str:
        is_few = self.audit.has_subjects and len(self.comparison.subjects) < MIN_SUBJECTS
        could_help = is_few and self.audit.folds == 1 and not self.external
        advice = " Cross-validation (splits.folds) tests on every subject." * could_help
        return self.comparison.why_no_intervals + advice

    @property
    def caption(self) -> str:
        """What a reader must know to judge the scores."""
        rows, subjects = self.tests, self.comparison.subjects
        folds, seeds = rows.fold.nunique(), rows.seed.nunique()
        noun = "people" if len(subjects) > 1 else "person"
        people = f" of {len(subjects)}{'' if self.external else ' unseen'} {noun}"
        run = (
            (f", pooled over {folds} folds" if folds > 1 else "")
            + (f", averaged over {seeds} seeds" if seeds > 1 else ", with one seed")
            + ", at the settings in params.yaml and preset "
            + f"{next(iter(self.models.values())).metrics['preset']}."
        )
        if self.external:
            run = ", by a model that was trained earlier."
            run += " The majority class is that of these clips." * bool(self.classes)
        sentences = [
            self.warning,
            f"INCOMPLETE: this report lacks {', '.join(self.lacking)} (unfinished or out of date)."
            * bool(self.lacking),
            f"Scores on {rows.clip_id.nunique():,} test clips{people * (subjects != [''])}{run}",
            self.why_no_intervals or "Brackets hold 95% intervals, by resampling people.",
        ]
        if faceless := [f"{n:,} for {name}" for name, n in self.clips_without_face.items() if n]:
            sentences.append(
                "They include clips with no face, which `predict` would not answer: "
                f"{', '.join(faceless)}."
            )
        if checks := self.shortcuts.checks:
            judged_by = "balanced accuracy" if self.classes else "concordance"
            flagged = ", ".join(check.trait for check in checks if check.is_flagged)
            sentences.append(
                "Rows that say 'alone' are fitted to one fact that should not matter. "
                + (
                    f"SHORTCUT: {judged_by} is above chance from {flagged}."
                    if flagged
                    else "None of them is clearly better than chance."
                )
            )
        return " ".join(filter(None, sentences))

    @property
    def clips_without_face(self) -> dict[str, int]:
        answered = {name: model.metrics["test_with_face"] for name, model in self.models.items()}
        return {name: own["clips_without_face"] for name, own in answered.items()}
