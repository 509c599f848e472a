"""Each clip's split in each fold, and the checks that nothing leaks from one split to another."""

from engagement.datasets.listing import Entry
from engagement.datasets.names import natural_key, some
from engagement.datasets.settings import SPLITS, SplitSettings
from engagement.datasets.splits import Assignment, carve, cross_validate
from engagement.runtime.errors import UserError


def check_given_splits(clips: list[Entry]) -> None:
    """If any clip has a split, all must have one, and no subject may have two."""
    if not any(clip.split for clip in clips):
        return
    first_in_split: dict[str, dict[str, Entry]] = {}
    for clip in clips:
        if clip.split not in SPLITS:
            state = f"the split {clip.split!r} is unknown" if clip.split else "there is no split"
            raise UserError(
                f"{clip.source}: {state}. Give every clip train, validation or test, or map your "
                "own names to these in dataset.split_names."
            )
        first_in_split.setdefault(clip.subject, {}).setdefault(clip.split, clip)
    leaks = [
        f"subject {subject!r} is in "
        + " and ".join(f"{split} ({clip.source})" for split, clip in first.items())
        for subject, first in sorted(first_in_split.items())
        if subject and len(first) > 1
    ]
    if leaks:
        raise UserError(
            f"A model could score by recognising people: {some(leaks, separator='; ')}. Keep each "
            "subject in one split, or set splits.folds to 3 or more to make new splits by subject."
        )


def group_recordings(rows: list[Entry]) -> tuple[dict[str, str], list[str]]:
    """Each path's group, and notes. Subjects who share a recording make one group."""
    groups: dict[str, set[str]] = {}
    subject_of: dict[str, str] = {}
    for row in rows:
        if row.path and row.subject:
            own = groups.setdefault(row.subject, {row.subject})
            other = groups[subject_of.setdefault(row.path, row.subject)]
            if own is not other:
                own |= other
                groups |= dict.fromkeys(other, own)
    names = {subject: sorted(own, key=natural_key) for subject, own in groups.items()}
    shared = sorted({" + ".join(own) for own in names.values() if len(own) > 1})
    notes = [f"These subjects share recordings, and so a split: {some(shared)}."] if shared else []
    return {path: names[subject][0] for path, subject in subject_of.items()}, notes


def assign_folds(
    clips: dict[str, Entry], groups: dict[str, str], given: set[str], splits: SplitSettings
) -> list[Assignment]:
    """Each fold's split for every path in `groups`. `given` are the splits that the data names."""
    if splits.folds > 1:
        folds = cross_validate(groups.values(), splits)
        return [{path: fold[group] for path, group in groups.items()} for fold in folds]
    fixed = {path: clips[path].split for path in groups if given and clips[path].split != "train"}
    free = {path: group for path, group in groups.items() if path not in fixed}
    absent: list[str] = [split for split in SPLITS[1:] if split not in given]
    made = carve(free.values(), absent, splits) if free else {}
    return [fixed | {path: made[group] for path, group in free.items()}]


def identical_videos(hashes: dict[str, str]) -> list[list[str]]:
    paths: dict[str, list[str]] = {}
    for path, sha256 in hashes.items():
        paths.setdefault(sha256, []).append(path)
    return [copies for copies in paths.values() if len(copies) > 1]


def check_filled(folds: list[Assignment], paths: list[str]) -> None:
    """Every split of every fold must hold one of `paths`."""
    for number, fold in enumerate(folds):
        filled = {fold[path] for path in paths}
        if empty := [split for split in SPLITS if split not in filled]:
            raise UserError(
                f"The {empty[0]} split{_of_fold(number, folds)} is empty. Give it usable clips, "
                "or change splits.folds or splits.seed to divide the clips anew."
            )


def check_copies(copies: list[list[str]], folds: list[Assignment], labels: dict[str, str]) -> None:
    """Identical videos must share their split, and their label if `labels` has them."""
    for paths in copies:
        for number, fold in enumerate(folds):
            if len({fold[path] for path in paths}) > 1:
                raise UserError(
                    f"The same video is in two splits{_of_fold(number, folds)}: "
                    f"{some([f'{path} ({fold[path]})' for path in paths])}. Keep one of them."
                )
        paths = [path for path in paths if path in labels]
        if len({labels[path] for path in paths}) > 1:
            raise UserError(
                "The same video has conflicting labels: "
                f"{some([f'{path} ({labels[path]})' for path in paths])}. Keep one of them."
            )


def notes_on_splits(
    given: set[str], clips: list[Entry], splits: SplitSettings, *, has_subjects: bool
) -> list[str]:
    unit = "recording" if any(clip.interval_s for clip in clips) else "clip"
    unit = "subject" if has_subjects else unit
    notes = []
    if given:
        notes += [
            f"The dataset gives no {split} split, so one was carved from the training {unit}s."
            for split in SPLITS
            if split not in given
        ]
    elif any(clip.split for clip in clips):
        notes.append(f"The given splits are ignored: {splits.folds} folds were made by {unit}.")
    else:
        notes.append(f"The dataset gives no splits, so they were made by {unit}.")
    if not has_subjects:
        notes.append(
            "No subjects are given, so splits cannot keep people apart, and scores may be too "
            "high. Add a subject column, or set dataset.subject_pattern."
        )
    return notes


def notes_on_classes(
    classes: list[str], labels: dict[str, str], folds: list[Assignment]
) -> list[str]:
    notes = []
    for number, fold in enumerate(folds):
        present = {(fold[path], label) for path, label in labels.items()}
        for split in SPLITS:
            if absent := [name for name in classes if (split, name) not in present]:
                where = f"{split} split{_of_fold(number, folds)}"
                notes.append(f"The {where} has no clip of class {some(absent)}.")
    return notes


def _of_fold(number: int, folds: list[Assignment]) -> str:
    return f" of fold {number}" if len(folds) > 1 else ""
