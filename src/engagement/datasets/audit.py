"""What was found in a dataset, what was left out, and why."""

import sys
from collections import Counter
from typing import Any, Literal, get_args

from pydantic import BaseModel

from engagement.datasets.labelling.agreement import Level
from engagement.datasets.names import natural_key, printable, some
from engagement.datasets.settings import SPLITS

Reason = Literal["missing", "damaged", "unlabelled", "dropped", "disputed", "misnamed"]
REASONS: tuple[Reason, ...] = get_args(Reason)
_SHORT_LIST = 10
_FEW_NOTES = 30


class LeftOut(BaseModel, frozen=True):
    clip: str  # the video's path below the root; for a missing one, the name in the table
    reason: Reason
    detail: str


class Audit(BaseModel, frozen=True):
    """Counts are of usable clips. Those by split describe fold 0."""

    format: str
    target: str | None  # for DAiSEE
    official_daisee: bool
    synthetic: bool
    has_subjects: bool
    folds: int
    clips: int
    by_split: dict[str, int]
    by_class: dict[str, int]  # empty for a continuous score
    by_subject: dict[str, int]
    by_split_and_class: dict[str, dict[str, int]]
    subjects_by_split: dict[str, list[str]]
    left_out: list[LeftOut]
    notes: list[str]
    subset: int | None = None  # dataset.subset, if it leaves anyone out
    raters: int = 0
    alpha: float | None = None  # Krippendorff's, with the disputed clips; None without two ratings
    alpha_level: Level = "nominal"

    def left_out_counts(self) -> dict[str, int]:
        """The number of clips for each reason: all that may go into git."""
        counts = Counter(clip.reason for clip in self.left_out)
        return {reason: counts[reason] for reason in REASONS}


def count_clips(
    classes: list[str], labels: dict[str, str], subjects: dict[str, str], fold: dict[str, str]
) -> dict[str, Any]:
    """The counts of an `Audit`, from each clip's class, subject and split."""
    cells = Counter((fold[path], label) for path, label in labels.items())
    table = {split: {name: cells[split, name] for name in classes} for split in SPLITS}
    clips_of = Counter(filter(None, subjects.values()))
    split_of = {subject: fold[path] for path, subject in subjects.items()}
    names = sorted(clips_of, key=natural_key)
    return {
        "clips": len(labels),
        "by_split": {split: sum(fold[clip] == split for clip in labels) for split in SPLITS},
        "by_class": {name: sum(counts[name] for counts in table.values()) for name in classes},
        "by_subject": {name: clips_of[name] for name in names},
        "by_split_and_class": table,
        "subjects_by_split": {
            split: [name for name in names if split_of[name] == split] for split in SPLITS
        },
    }


def describe_audit(audit: Audit, *, full: bool) -> str:
    """The audit as plain text. Unless `full`, long lists are cut short.

    The summary comes last, where it stays on screen however long the lists are.
    """
    limit = sys.maxsize if full else _SHORT_LIST
    blocks, lengths = [], []
    for reason in REASONS:
        items = [f"{out.clip}: {out.detail}" for out in audit.left_out if out.reason == reason]
        if items:
            blocks.append(f"Left out as {reason}: {len(items):,}\n  " + some(items, limit, "\n  "))
            lengths.append(len(items))
    subjects = []
    for split, names in audit.subjects_by_split.items():
        if items := [f"{name} ({audit.by_subject[name]:,})" for name in names]:
            subjects.append(f"Subjects in {split}, with their clips: {some(items, limit)}")
            lengths.append(len(items))
    most_notes = max(limit, _FEW_NOTES)
    blocks += ["\n".join(subjects), some(audit.notes, most_notes, "\n")]
    if max(lengths, default=0) > limit or len(audit.notes) > most_notes:
        blocks.append("Long lists are shortened; `engagement audit ROOT` prints them in full.")
    blocks += ["\n".join(_count_table(audit)), "\n".join(_summary(audit))]
    return "\n\n".join(filter(None, blocks))


def _summary(audit: Audit) -> list[str]:
    kinds = {"daisee": f"DAiSEE's layout, {audit.target}", "table": "label table"}
    kind = (kinds | {"folders": "folder per class"}).get(audit.format, f"{audit.format} reader")
    people = f" of {len(audit.by_subject):,} subjects" if audit.has_subjects else ""
    scale = f"in {len(audit.by_class)} classes" if audit.by_class else "with a continuous score"
    lines = [f"{audit.clips:,} usable clips{people} {scale} ({kind})."]
    if audit.raters > 1:
        alpha = "undefined" if audit.alpha is None else f"{audit.alpha:.3f}"
        lines.append(
            f"Agreement of the {audit.raters} raters: Krippendorff's alpha is {alpha} "
            f"({audit.alpha_level})."
        )
    if counts := [f"{n:,} {reason}" for reason, n in audit.left_out_counts().items() if n]:
        lines.append(f"Left out: {', '.join(counts)}.")
    if audit.synthetic:
        lines.append("The data is synthetic: scores on it say nothing about real people.")
    elif audit.format == "daisee":
        verdict = "match" if audit.official_daisee else "do not match"
        lines.append(f"Labels and counts {verdict} the official DAiSEE release.")
    if audit.folds > 1:
        lines.append(f"Splits are those of the first of {audit.folds} folds.")
    return lines


def _count_table(audit: Audit) -> list[str]:
    rows = [["class", *audit.by_split, "all"]]
    for name, total in audit.by_class.items():
        counts = [audit.by_split_and_class[split][name] for split in audit.by_split]
        rows.append([printable(name), *(f"{count:,}" for count in (*counts, total))])
    rows.append(["all", *(f"{count:,}" for count in (*audit.by_split.values(), audit.clips))])
    width = max(len(row[0]) for row in rows)
    return [row[0].ljust(width) + "".join(cell.rjust(12) for cell in row[1:]) for row in rows]
