"""From a reader's listing to one record per video, with a subject and a unique ID."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from engagement.datasets.labels import label_key
from engagement.datasets.listing import Entry
from engagement.datasets.names import id_key, some, usual_spellings, without_decimals
from engagement.runtime.errors import UserError


def with_subjects(clips: list[Entry], pattern: str | None) -> list[Entry]:
    """The clips with subjects taken from `pattern`, if given, and spelled one way each."""
    subjects = [without_decimals(_subject(clip, pattern)) for clip in clips]
    spellings = usual_spellings(subjects, id_key)
    return [
        replace(clip, subject=spellings[id_key(subject)])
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


def without_repeats(clips: list[Entry], *, compare_splits: bool) -> list[Entry]:
    """One clip per video. Rows that name the same video must agree."""
    first: dict[str, Entry] = {}
    for clip in clips:
        other = first.setdefault(clip.path or clip.name, clip)
        for what, values, differ in (
            ("labels", (other.label, clip.label), label_key(other.label) != label_key(clip.label)),
            ("subjects", (other.subject, clip.subject), other.subject != clip.subject),
            ("splits", (other.split, clip.split), compare_splits and other.split != clip.split),
        ):
            if differ and clip.path:
                raise UserError(
                    f"{clip.path!r} has conflicting {what}: {values[0]!r} ({other.source}) and "
                    f"{values[1]!r} ({clip.source}). Each row describes a whole file, "
                    "so delete or correct one of them."
                )
    return list(first.values())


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
