"""From a dataset's folder to its videos, labels, folds and audit."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engagement.datasets.audit import REASONS, Audit, LeftOut
from engagement.datasets.clips import check_subjects, clip_ids, with_subjects, without_repeats
from engagement.datasets.daisee import CLIPS_BROKEN_IN_RELEASE, looks_like_daisee, read_daisee
from engagement.datasets.folders import read_folders
from engagement.datasets.labels import find_classes, label_key
from engagement.datasets.listing import Clip, Listing
from engagement.datasets.names import natural_key, some
from engagement.datasets.settings import SPLITS, DatasetSettings, SplitSettings
from engagement.datasets.splits import Fold, carve, check_given_splits, cross_validate
from engagement.datasets.table import find_tables, read_tables
from engagement.datasets.tree import VIDEO_SUFFIXES, Tree, scan_tree
from engagement.runtime.errors import UserError


@dataclass(frozen=True)
class VideoCheck:
    """What opening a video showed."""

    sha256: str
    span_s: float  # the last frame's time
    problem: str  # "" when healthy, else a phrase such as "is truncated: ..."


@dataclass(frozen=True)
class Index:
    """The usable clips. Every frame is sorted by clip_id."""

    videos: pd.DataFrame  # clip_id, path (POSIX, relative to the root), sha256, span_s
    labels: pd.DataFrame  # clip_id, subject ("" if unknown), label (the class's name)
    folds: pd.DataFrame  # fold (from 0), clip_id, split
    classes: list[str]
    ordered: bool
    audit: Audit

    def manifest(self) -> pd.DataFrame:
        """clip_id, path, subject, split and label, for fold 0."""
        clips = self.videos.merge(self.labels).merge(self.folds[self.folds["fold"] == 0])
        return clips[["clip_id", "path", "subject", "split", "label"]]


def index_dataset(
    root: Path,
    dataset: DatasetSettings,
    splits: SplitSettings,
    check_videos: Callable[[list[Path]], list[VideoCheck]],
) -> Index:
    """Reads, checks and splits a dataset.

    `check_videos` is slow, so it is called once, after every error that names and labels can show.
    """
    tree = scan_tree(root)
    listing = _read(tree, dataset)
    rows = with_subjects([clip for clip in listing.clips if clip.label], dataset.subject_pattern)
    listed = without_repeats(rows, compare_splits=splits.folds == 1)
    found = {clip.path: clip for clip in listed if clip.path}
    wanted, left_out = _select(listed, tree, dataset)
    kept = {clip.path: clip for clip in wanted if clip.path}
    _check_losses(left_out, len(wanted), dataset)
    check_subjects(list(kept.values()), dataset.subject_pattern)
    classes = find_classes(list(kept.values()), dataset, listing.levels)
    ids = clip_ids(list(found))
    labels = {path: classes.of(kept[path].label) for path in sorted(kept, key=ids.__getitem__)}
    _check_class_count(labels)
    if splits.folds == 1:
        check_given_splits(list(kept.values()))

    # Dropped and damaged clips keep their places, so that dropping or repairing one moves nobody.
    has_subjects = any(clip.subject for clip in kept.values())
    groups = {path: clip.subject if has_subjects else ids[path] for path, clip in found.items()}
    groups = {path: group for path, group in groups.items() if group}
    given = {clip.split for clip in wanted if clip.split} if splits.folds == 1 else set()
    folds = _divide(found, groups, given, splits)
    _check_filled(folds, labels)

    checks = dict(zip(labels, check_videos([root / path for path in labels]), strict=True))
    for path, check in checks.items():
        if check.problem:
            detail = check.problem.replace(f"{root / path}", path)
            left_out.append(LeftOut(clip=path, reason="damaged", detail=detail))
            del labels[path]
    lost = _check_losses(left_out, len(wanted), dataset)
    _check_class_count(labels)
    copies = _identical_videos({path: checks[path].sha256 for path in labels})
    if copies and not has_subjects:
        groups |= {path: ids[paths[0]] for paths in copies for path in paths}
        folds = _divide(found, groups, given, splits)
    _check_filled(folds, labels)
    # DAiSEE's labels are the benchmark as they stand, so its users have nothing to correct.
    _check_copies(copies, folds, {} if listing.format == "daisee" else labels)

    notes = [*listing.notes, *_split_notes(given, listed, splits, has_subjects=has_subjects)]
    notes += _class_notes(classes.names, labels, folds)
    notes += [f"These videos are identical: {some(paths)}." for paths in copies]
    complete = lost <= CLIPS_BROKEN_IN_RELEASE
    if listing.official and not complete:
        notes.append(f"Unlike the official release: {lost:,} labelled clips are not usable.")
    subjects = {path: kept[path].subject for path in labels}
    audit = Audit(
        format=listing.format,
        target=dataset.target if listing.format == "daisee" else None,
        official_daisee=listing.official and complete,
        synthetic=tree.synthetic,
        has_subjects=has_subjects,
        folds=len(folds),
        left_out=sorted(left_out, key=lambda out: (REASONS.index(out.reason), out.clip)),
        notes=notes,
        **_counts(classes.names, labels, subjects, folds[0]),
    )
    return Index(
        videos=pd.DataFrame(
            [(ids[path], path, checks[path].sha256, checks[path].span_s) for path in labels],
            columns=["clip_id", "path", "sha256", "span_s"],
        ),
        labels=pd.DataFrame(
            [(ids[path], subjects[path], label) for path, label in labels.items()],
            columns=["clip_id", "subject", "label"],
        ),
        folds=pd.DataFrame(
            [(n, ids[path], fold[path]) for path in labels for n, fold in enumerate(folds)],
            columns=["fold", "clip_id", "split"],
        ),
        classes=classes.names,
        ordered=classes.ordered,
        audit=audit,
    )


def _read(tree: Tree, dataset: DatasetSettings) -> Listing:
    if not tree.videos:
        raise UserError(
            f"{tree.root} holds no video ({' '.join(VIDEO_SUFFIXES)}). Unpack the dataset there, "
            "or correct dataset.root."
        )
    undecided = dataset.format == "auto" and not dataset.describes_table
    if dataset.format == "daisee" or (undecided and looks_like_daisee(tree)):
        return read_daisee(tree, dataset)
    if dataset.format != "folders" and (tables := find_tables(tree, dataset)):
        return read_tables(tree, dataset, tables)
    if dataset.format == "folders" or undecided:
        return read_folders(tree, dataset)
    raise UserError(f"{tree.root} holds no label table. Name it in dataset.label_files.")


def _select(
    listed: list[Clip], tree: Tree, dataset: DatasetSettings
) -> tuple[list[Clip], list[LeftOut]]:
    """The clips whose labels are not dropped, and all that is left out before a video is opened."""
    dropped = set(map(label_key, dataset.drop_labels))
    labelled = {clip.path for clip in listed}
    wanted = []
    left_out = [
        LeftOut(clip=video, reason="unlabelled", detail="has no label")
        for video in tree.videos
        if video not in labelled
    ]
    for clip in listed:
        if label_key(clip.label) in dropped:
            detail = f"is labelled {clip.label}"
            left_out.append(LeftOut(clip=clip.path or clip.name, reason="dropped", detail=detail))
            continue
        wanted.append(clip)
        if not clip.path:
            detail = f"has no video ({clip.source})"
            left_out.append(LeftOut(clip=clip.name, reason="missing", detail=detail))
    return wanted, left_out


def _divide(
    clips: dict[str, Clip], groups: dict[str, str], given: set[str], splits: SplitSettings
) -> list[Fold]:
    """Each fold's split for every path in `groups`. `given` are the splits that the data names."""
    if splits.folds > 1:
        folds = cross_validate(groups.values(), splits)
        return [{path: fold[group] for path, group in groups.items()} for fold in folds]
    fixed = {path: clips[path].split for path in groups if given and clips[path].split != "train"}
    free = {path: group for path, group in groups.items() if path not in fixed}
    absent: list[str] = [split for split in SPLITS[1:] if split not in given]
    made = carve(free.values(), absent, splits) if free else {}
    return [fixed | {path: made[group] for path, group in free.items()}]


def _identical_videos(hashes: dict[str, str]) -> list[list[str]]:
    paths: dict[str, list[str]] = {}
    for path, sha256 in hashes.items():
        paths.setdefault(sha256, []).append(path)
    return [copies for copies in paths.values() if len(copies) > 1]


def _check_losses(left_out: list[LeftOut], total: int, dataset: DatasetSettings) -> int:
    """The number of missing and damaged clips, if it is within the limit."""
    lost = [f"{out.clip} {out.detail}" for out in left_out if out.reason in ("missing", "damaged")]
    if lost and len(lost) / total > dataset.max_left_out:
        names = some(lost, 20, "\n  ")
        raise UserError(
            f"{len(lost):,} of {total:,} labelled clips ({len(lost) / total:.1%}) are missing or "
            f"damaged, and dataset.max_left_out allows {dataset.max_left_out:.1%}:\n  {names}\n"
            "Restore them, or raise dataset.max_left_out to go on without them; the audit then "
            "names them all."
        )
    return len(lost)


def _check_class_count(labels: dict[str, str]) -> None:
    if len(names := sorted(set(labels.values()))) < 2:
        raise UserError(
            f"The usable clips have fewer than two classes: {some(names) or 'none'}. Check the "
            "label column, dataset.drop_labels and dataset.merge_labels."
        )


def _check_filled(folds: list[Fold], labels: dict[str, str]) -> None:
    for number, fold in enumerate(folds):
        filled = {fold[path] for path in labels}
        if empty := [split for split in SPLITS if split not in filled]:
            raise UserError(
                f"The {empty[0]} split{_of_fold(number, folds)} is empty. Give it usable clips, "
                "or change splits.folds or splits.seed to divide the clips anew."
            )


def _check_copies(copies: list[list[str]], folds: list[Fold], labels: dict[str, str]) -> None:
    for paths in copies:
        for number, fold in enumerate(folds):
            if len({fold[path] for path in paths}) > 1:
                raise UserError(
                    f"The same video is in two splits{_of_fold(number, folds)}: "
                    f"{some([f'{path} ({fold[path]})' for path in paths])}. Keep one of them."
                )
        if len({labels.get(path) for path in paths}) > 1:
            raise UserError(
                "The same video has conflicting labels: "
                f"{some([f'{path} ({labels[path]})' for path in paths])}. Keep one of them."
            )


def _of_fold(number: int, folds: list[Fold]) -> str:
    return f" of fold {number}" if len(folds) > 1 else ""


def _split_notes(
    given: set[str], clips: list[Clip], splits: SplitSettings, *, has_subjects: bool
) -> list[str]:
    unit = "subject" if has_subjects else "clip"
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


def _class_notes(classes: list[str], labels: dict[str, str], folds: list[Fold]) -> list[str]:
    notes = []
    for number, fold in enumerate(folds):
        present = {(fold[path], label) for path, label in labels.items()}
        for split in SPLITS:
            if absent := [name for name in classes if (split, name) not in present]:
                where = f"{split} split{_of_fold(number, folds)}"
                notes.append(f"The {where} has no clip of class {some(absent)}.")
    return notes


def _counts(
    classes: list[str], labels: dict[str, str], subjects: dict[str, str], fold: Fold
) -> dict:
    cells = Counter((fold[path], label) for path, label in labels.items())
    table = {split: {name: cells[split, name] for name in classes} for split in SPLITS}
    clips_of = Counter(filter(None, subjects.values()))
    split_of = {subject: fold[path] for path, subject in subjects.items()}
    names = sorted(clips_of, key=natural_key)
    return {
        "clips": len(labels),
        "by_split": {split: sum(counts.values()) for split, counts in table.items()},
        "by_class": {name: sum(counts[name] for counts in table.values()) for name in classes},
        "by_subject": {name: clips_of[name] for name in names},
        "by_split_and_class": table,
        "subjects_by_split": {
            split: [name for name in names if split_of[name] == split] for split in SPLITS
        },
    }
