"""From a dataset's folder to its videos, labels, folds and audit."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engagement.datasets.audit import REASONS, Audit, LeftOut, count_clips
from engagement.datasets.checks import VideoCheck
from engagement.datasets.entries import (
    check_subjects,
    clip_ids,
    notes_on_subjects,
    with_subjects,
    without_repeats,
)
from engagement.datasets.folds import (
    assign_folds,
    check_copies,
    check_filled,
    check_given_splits,
    identical_videos,
    notes_on_classes,
    notes_on_splits,
)
from engagement.datasets.labels import find_classes, label_key, notes_on_unused_labels
from engagement.datasets.listing import READERS, Entry, Listing
from engagement.datasets.names import some
from engagement.datasets.readers.daisee import (
    CLIPS_BROKEN_IN_RELEASE,
    looks_like_daisee,
)
from engagement.datasets.readers.table import find_tables
from engagement.datasets.settings import DatasetSettings, SplitSettings
from engagement.datasets.tree import VIDEO_SUFFIXES, Tree, scan_tree
from engagement.runtime.errors import UserError

# Past this many, classes of a clip or two each are taken for scores or names.
MOST_LEVELS = 12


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
    labelled = [clip for clip in listing.clips if clip.label]
    rows = with_subjects(labelled, dataset.subject_pattern)
    listed = without_repeats(rows, compare_splits=splits.folds == 1)
    found = {clip.path: clip for clip in listed if clip.path}
    wanted, left_out = _select(listed, tree, dataset)
    kept = {clip.path: clip for clip in wanted if clip.path}
    _check_losses(left_out, len(wanted), dataset, tree)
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
    folds = assign_folds(found, groups, given, splits)
    check_filled(folds, labels)

    checks = dict(zip(labels, check_videos([root / path for path in labels]), strict=True))
    for path, check in checks.items():
        if check.problem:
            detail = check.problem.replace(f"{root / path}", path)
            left_out.append(LeftOut(clip=path, reason="damaged", detail=detail))
            del labels[path]
    lost = _check_losses(left_out, len(wanted), dataset, tree)
    _check_class_count(labels)
    copies = identical_videos({path: checks[path].sha256 for path in labels})
    if copies and not has_subjects:
        groups |= {path: ids[paths[0]] for paths in copies for path in paths}
        folds = assign_folds(found, groups, given, splits)
    check_filled(folds, labels)
    # DAiSEE's labels are the benchmark as they stand, so its users have nothing to correct.
    check_copies(copies, folds, {} if listing.format == "daisee" else labels)

    notes = [*listing.notes, *notes_on_splits(given, listed, splits, has_subjects=has_subjects)]
    notes += notes_on_subjects(labelled, dataset.subject_pattern)
    notes += notes_on_unused_labels(listed, dataset)
    notes += notes_on_classes(classes.names, labels, folds)
    notes += tree.notes_on_skipped({clip.table for clip in listing.clips})
    complete = lost <= CLIPS_BROKEN_IN_RELEASE
    if listing.official and not complete:
        notes.append(f"Unlike the official release: {lost:,} labelled clips are not usable.")
    notes += [f"These videos are identical: {some(paths)}." for paths in copies]
    notes += [f"{path} {checks[path].note}." for path in labels if checks[path].note]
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
        **count_clips(classes.names, labels, subjects, folds[0]),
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
        raise tree.not_found(
            f"{tree.root} holds no video ({' '.join(VIDEO_SUFFIXES)}). Unpack the dataset there, "
            "or correct dataset.root."
        )
    reader = dataset.format
    if reader is None and not dataset.describes_table and looks_like_daisee(tree):
        reader = READERS.parse("daisee")
    elif reader is None:
        has_table = dataset.describes_table or find_tables(tree, dataset)
        reader = READERS.parse("table" if has_table else "folders")
    return READERS.build(reader, tree, dataset)


def _select(
    listed: list[Entry], tree: Tree, dataset: DatasetSettings
) -> tuple[list[Entry], list[LeftOut]]:
    """The clips whose labels are not dropped, and all that is left out before a video is opened."""
    dropped = set(map(label_key, dataset.drop_labels))
    labelled = {clip.path for clip in listed}
    wanted = []
    left_out = [
        LeftOut(clip=video, reason="unlabelled", detail="has no label")
        for video in tree.videos
        if video not in labelled
    ]
    rename = "has a name that is not UTF-8; rename it"
    left_out += [LeftOut(clip=name, reason="misnamed", detail=rename) for name in tree.misnamed]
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


def _check_losses(left_out: list[LeftOut], total: int, dataset: DatasetSettings, tree: Tree) -> int:
    """The number of missing and damaged clips, if it is within the limit."""
    lost = [f"{out.clip} {out.detail}" for out in left_out if out.reason in ("missing", "damaged")]
    if lost and len(lost) / total > dataset.max_left_out:
        names = some(lost, 20, "\n  ")
        raise tree.not_found(
            f"{len(lost):,} of {total:,} labelled clips ({len(lost) / total:.1%}) are missing or "
            f"damaged, and dataset.max_left_out allows {dataset.max_left_out:.1%}:\n  {names}\n"
            "Restore them or correct their names, or raise dataset.max_left_out to go on without "
            "them; the audit then names them all."
        )
    return len(lost)


def _check_class_count(labels: dict[str, str]) -> None:
    if len(names := sorted(set(labels.values()))) < 2:
        raise UserError(
            f"The usable clips have fewer than two classes: {some(names) or 'none'}. Check the "
            "label column, dataset.drop_labels and dataset.merge_labels."
        )
    if len(names) > max(MOST_LEVELS, len(labels) / 3):
        raise UserError(
            f"{len(labels):,} clips have {len(names):,} different labels ({some(names, 5)}), too "
            "many to be classes. Check the label column, or put continuous scores into levels."
        )
