"""From a reader's listing to one record per video, with a subject and a unique ID."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from engagement.datasets.labelling.labels import label_key
from engagement.datasets.listing import Entry
from engagement.datasets.names import id_key, some, usual_spellings, without_decimals
from engagement.runtime.errors import UserError


def with_subjects(clips: list[Entry], pattern: str | None) -> list[Entry]:
    """The clips with subjects from `pattern`, if given, and one spelling for each person."""
    subjects = [without_decimals(_subject(clip, pattern)) for clip in clips]
    spellings = usual_spellings(subjects, id_key)
    raters = usual_spellings((clip.rater for clip in clips), id_key)
    return [
        replace(clip, subject=spellings[id_key(subject)], rater=raters[id_key(clip.rater)])
        for clip, subject in zip(clips, subjects, strict=True)
    ]


def notes_on_subjects(clips: list[Entry], pattern: str | None) -> list[str]:
    """What `with_subjects` does to these clips, where the user may have meant something else."""
    spellings = defaultdict(list)
    for subject in sorted({_subject(clip, pattern) for clip in clips}):
        spellings[id_key(subject)].append(subject)
    notes = []
    if pattern:
        notes.append("Subjects are from dataset.subject_pattern, which overrides any column.")
    if merged := [" = ".join(names) for names in spellings.values() if len(names) > 1]:
        notes.append(
            f"These spellings were merged into one subject each: {some(merged, len(merged))}. "
            "If they are different people, rename them."
        )
    return notes


def check_subjects(clips: list[Entry], pattern: str | None) -> None:
    """Either every clip has a subject or none has: an unknown person could be in any split."""
    unknown = [clip for clip in clips if not clip.subject]
    if unknown and pattern:
        raise UserError(
            f"{unknown[0].source}: dataset.subject_pattern, {pattern}, finds no subject in "
            f"{unknown[0].path!r}. Correct the pattern or the file's name."
        )
    if 0 < len(unknown) < len(clips):
        raise UserError(
            f"{unknown[0].source}: {unknown[0].name!r} has no subject, though other clips do. "
            "Fill it in."
        )


def check_repeats(clips: list[Entry], *, compare_splits: bool) -> None:
    """Rows about one clip must agree, unless their raters differ, and so must a file's splits."""
    first: dict[tuple[object, ...], tuple[str, str]] = {}
    for clip in (clip for clip in clips if clip.path):
        rating = clip.path, clip.interval_s, clip.box, clip.rater
        remedy = "Delete or correct one of them, or tell them apart by start, end, rater or a box."
        others = [(f"{name} labels", rating, label) for name, label in clip.others.items()]
        for what, scope, value in (
            ("labels", rating, clip.label),
            ("subjects", rating[:3], clip.subject),
            ("splits", rating[:1], clip.split if compare_splits else ""),
            *others,
        ):
            other, source = first.setdefault((what, *scope), (value, clip.source))
            key = label_key if what.endswith("labels") else str
            if key(other) != key(value):
                raise UserError(
                    f"{clip.path!r} has conflicting {what}: {other!r} ({source}) and "
                    f"{value!r} ({clip.source}). "
                    + ("Keep all of a recording in one split." if what == "splits" else remedy)
                )


def window_id(recording_id: str, clip: Entry) -> str:
    """With the interval in milliseconds and any box, so that no other row decides it."""
    parts = [recording_id]
    if clip.interval_s:
        parts.append("{:08.0f}-{:08.0f}".format(*(1000 * s for s in clip.interval_s)))
    if clip.box:
        parts.append("_".join(map(str, clip.box)))
    return "@".join(parts)


def clip_ids(paths: list[str]) -> dict[str, str]:
    """Each path's stem, preceded by as many of its folders as it takes to be unique."""
    choices = {path: _id_choices(path) for path in paths}
    while True:
        ids = {path: names[0] for path, names in choices.items()}
        uses = Counter(ids.values())
        if len(uses) == len(ids):
            return ids
        for names in choices.values():
            if uses[names[0]] > 1 and len(names) > 1:
                del names[0]


def _id_choices(path: str) -> list[str]:
    # Folders are joined with "_", since IDs name files and HDF5 datasets.
    pure = PurePosixPath(unicodedata.normalize("NFC", path))
    parts = [*pure.parent.parts, pure.stem]
    names = ["_".join(parts[-depth:]) for depth in range(1, len(parts) + 1)]
    digest = hashlib.sha256(path.encode()).hexdigest()[:12]
    return [*names, f"{names[-1]}_{pure.suffix[1:]}", f"{names[-1]}_{digest}"]


def _subject(clip: Entry, pattern: str | None) -> str:
    if not pattern:
        return clip.subject
    path = PurePosixPath(unicodedata.normalize("NFC", clip.path or clip.name))
    match = re.search(pattern, path.name) or re.search(pattern, str(path))
    return (match[match.re.groups] or "") if match else ""
