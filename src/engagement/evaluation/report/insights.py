"""The report's smaller tables: errors, classes, reasons, and agreement with the raters."""

from typing import Any

import numpy as np
import pandas as pd

from engagement.datasets.labelling.agreement import krippendorff_alpha
from engagement.evaluation.report.results import Results

WORST_ERRORS = 10
SIGNALS_SHOWN = 5


def worst_errors(tests: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """With `measure`: the probability that was given to the true class, or a score's error."""
    if classes:
        tests = tests[tests.label != tests.predicted]
        measure = [row[f"p_{row['label']}"] for row in tests.to_dict("records")]
    else:
        scores = tests[["label", "predicted"]].astype(float)
        measure = abs(scores.label - scores.predicted).tolist()
        tests = tests.assign(**scores.map("{:.3f}".format))
    ranked = tests[["clip_id", "subject", "label", "predicted"]].assign(measure=measure)
    ranked = ranked.sort_values(["measure", "clip_id"], ascending=[bool(classes), True])
    return ranked.drop_duplicates("clip_id")[:WORST_ERRORS]


def class_scores(results: Results, model: str) -> list[list[str]]:
    """Each class's name, precision, recall, F1 and number of test clips."""
    return [
        [
            own["class"],
            *(f"{own[key]:.3f}" for key in ("precision", "recall", "f1")),
            f"{own['support']:,}",
        ]
        for own in results.models[model].metrics["test"]["per_class"]
    ]


def answers_without_faces(results: Results) -> list[list[str]]:
    """What each model says of the test clips in which some frames lack a face, and the labels."""
    rows = []
    for name, model in results.models.items():
        own = model.tests[model.tests.face_rate < 1]
        if own.empty:
            continue
        if results.classes:
            usual, seeds = own.predicted.mode()[0], own.seed.nunique()
            counts = ((column == usual).sum() / seeds for column in (own.predicted, own.label))
            cells = [usual, *(f"{round(count):,}" for count in counts)]
        else:
            cells = [f"{column.astype(float).mean():z.3f}" for column in (own.predicted, own.label)]
        rows.append([name, f"{own.clip_id.nunique():,}", *cells])
    return rows


def strongest_signals(reasons: pd.DataFrame) -> dict[str, list[list[str]]]:
    """For each answer: a signal, its mean weight, its range, and the fits where it counts."""
    tables = {}
    for answer, own in reasons.groupby("answer", sort=False):
        weights = own.pivot_table("weight", "signal", ["fold", "seed"], fill_value=0)
        tables[answer] = [
            [
                signal,
                f"{row.mean():+.2f}",
                f"{row.min():+.2f} to {row.max():+.2f}",
                f"{(row > 0).sum()} of {len(row)}",
            ]
            for signal, row in weights.loc[
                weights.mean(axis=1).nlargest(SIGNALS_SHOWN).index
            ].iterrows()
        ]
    return tables


def rater_agreement(results: Results) -> list[list[str]]:
    """A rater's or a model's name, its alpha with the (other) raters, and the number of clips.

    Each answer is paired with each other rater's for the same test clip, so that raters and models
    are held to the same measure.
    """
    ratings = results.ratings[results.ratings.clip_id.isin(results.tests.clip_id)]
    if ratings.rater.nunique() < 2:
        return []
    answers = {f"rater {name}": own for name, own in ratings.groupby("rater")}
    for name, model in results.models.items():
        answers[name] = model.tests[["clip_id"]].assign(rater=None, label=model.tests.predicted)
    level: Any = "interval" if not results.classes else "ordinal" if results.ordered else "nominal"
    number = (
        {name: place for place, name in enumerate(results.classes)}.get
        if results.classes
        else float
    )
    rows = []
    for name, own in answers.items():
        pairs = own.merge(ratings, on="clip_id").query("rater_x != rater_y")
        alpha = krippendorff_alpha(
            np.array(pairs[["label_x", "label_y"]].map(number), float).T, level
        )
        rows.append(
            [name, "" if alpha is None else f"{alpha:z.3f}", f"{pairs.clip_id.nunique():,}"]
        )
    return rows
