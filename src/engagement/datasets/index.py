"""From a dataset's folder to its clips, labels, folds and audit."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engagement.datasets.audit import REASONS, Audit, LeftOut, count_clips
from engagement.datasets.checks import VideoCheck
from engagement.datasets.entries import (
    check_repeats,
    check_subjects,
    clip_ids,
    notes_on_subjects,
    window_id,
    with_subjects,
)
from engagement.datasets.finding import read_dataset
from engagement.datasets.folds import (
    assign_folds,
    check_copies,
    check_filled,
    check_given_splits,
    group_recordings,
    identical_videos,
    notes_on_classes,
    notes_on_splits,
)
from engagement.datasets.groups import group_columns, notes_on_groups
from engagement.datasets.labelling.consensus import agreement
from engagement.datasets.labelling.labels import notes_on_unused_labels
from engagement.datasets.labelling.scales import Scale, check_variety, is_dropped
from engagement.datasets.labelling.targets import label_windows
from engagement.datasets.labelling.windows import make_windows
from engagement.datasets.names import some
from engagement.datasets.readers.daisee import CLIPS_BROKEN_IN_RELEASE
from engagement.datasets.selection import check_losses, missing, unlisted, without_label
from engagement.datasets.settings import SPLITS, DatasetSettings, SplitSettings
from engagement.datasets.spans import describe_sources, match_face_tables
from engagement.datasets.subset import choose_subset, describe_subset
from engagement.datasets.tree import Tree


@dataclass(frozen=True)
class Index:
    """The usable clips, sorted by clip_id. Paths are POSIX, and relative to the root."""

    videos: pd.DataFrame  # clip_id, path, sha256, span_s, start_s, end_s, frame_rate, box
    labels: pd.DataFrame  # clip_id, subject, label, label_<target>...; "" where unknown
    folds: pd.DataFrame  # fold (from 0), clip_id, split
    ratings: pd.DataFrame  # clip_id, rater, label
    tables: pd.DataFrame  # path, toolkit, table, sha256: each source's face tables
    traits: pd.DataFrame  # clip_id, each of TRAITS or NaN, group_<column>...
    targets: dict[str, Scale]  # the default one is first
    audit: Audit
    given_splits: dict[str, str]  # by clip ID, for the clips that the dataset puts in a split

    @property
    def classes(self) -> list[str]:
        """The default target's. A continuous score has none."""
        return next(iter(self.targets.values())).classes

    @property
    def ordered(self) -> bool:
        return next(iter(self.targets.values())).ordered

    def manifest(self) -> pd.DataFrame:
        """clip_id, path, subject, split, label, start_s and end_s, for fold 0."""
        clips = self.videos.merge(self.labels).merge(self.folds[self.folds["fold"] == 0])
        return clips[["clip_id", "path", "subject", "split", "label", "start_s", "end_s"]]


def index_dataset(
    root: Path,
    dataset: DatasetSettings,
    splits: SplitSettings | None,
    check_videos: Callable[[list[Path]], list[VideoCheck]],
    check_tree: Callable[[Tree], None] = lambda _: None,
) -> Index:
    """Reads, checks and splits a dataset. `check_tree` may refuse the files that were found.

    `check_videos` is slow, so it is called once, after every error that names and labels can show.
    Without `splits`, for a dataset that trains nothing, a clip with no given split is a test clip.
    """
    tree, listing = read_dataset(root, dataset)
    check_tree(tree)
    labelled = [row for row in listing.clips if row.label]
    rows = with_subjects(labelled, dataset.subject_pattern)
    uses_given_splits = splits is not None and splits.folds == 1
    check_repeats(rows, compare_splits=uses_given_splits)
    listed, window_notes = make_windows(rows, dataset)
    ids = clip_ids(list({row.path: None for row in rows if row.path}))
    named = {window_id(ids[w.entry.path], w.entry): w for w in listed if w.entry.path}
    windows = dict(sorted(named.items()))
    left_out = unlisted(rows, tree) + [
        missing(clip, clip.label if is_dropped(clip.label, dataset) else "")
        for clip in (window.entry for window in listed if not window.entry.path)
    ]
    check_losses(left_out, len(windows), dataset, tree)
    targets = label_windows(windows, dataset, listing.levels)
    scale, verdicts = targets[dataset.target].scale, targets[dataset.target].verdicts
    clips = {name: window.entry for name, window in windows.items() if verdicts[name].label}
    left_out += [without_label(w.entry, verdicts[n]) for n, w in windows.items() if n not in clips]
    check_losses(left_out, len(clips), dataset, tree)
    check_subjects(list(clips.values()), dataset.subject_pattern)
    check_variety([verdicts[name].label for name in clips], scale)
    grouped = group_columns({name: windows[name] for name in clips}, dataset.groups, listing.notes)
    if uses_given_splits:
        check_given_splits(list(clips.values()))

    # Dropped and damaged clips keep their places, so that dropping or repairing one moves nobody.
    has_subjects = any(clip.subject for clip in clips.values())
    found = {row.path: row for row in rows if row.path}
    groups, group_notes = group_recordings(rows) if has_subjects else (dict(ids), [])
    wanted = [row for row in rows if not is_dropped(row.label, dataset)]
    given = {row.split for row in wanted if row.split} if uses_given_splits else set()
    as_given = {
        path: str(row.split if row.split in SPLITS else "test") for path, row in found.items()
    }
    by_path = assign_folds(found, groups, given, splits) if splits else [as_given]
    paths = {name: str(clip.path) for name, clip in clips.items()}
    sources = list(dict.fromkeys(paths.values()))
    check_filled(by_path if splits else [], sources)

    chosen = choose_subset(sources, groups, by_path, dataset.subset if splits else None)
    sources = [path for path in sources if path in chosen]
    paths = {name: path for name, path in paths.items() if path in chosen}
    skipped, clips = len(clips) - len(paths), {name: clips[name] for name in paths}

    checks = dict(zip(sources, check_videos([root / path for path in sources]), strict=True))
    for name, path in paths.items():
        if problem := checks[path].problem.replace(f"{root / path}", path):
            left_out.append(LeftOut(clip=clips.pop(name).title, reason="damaged", detail=problem))
    sources = [path for path in sources if not checks[path].problem]
    lost = check_losses(left_out, len(clips) + skipped, dataset, tree)
    labels = {name: verdicts[name].label for name in clips}
    check_variety(list(labels.values()), scale)
    copies = identical_videos({path: checks[path].sha256 for path in sources})
    if splits and copies and not has_subjects:
        groups |= {path: ids[same[0]] for same in copies for path in same}
        by_path = assign_folds(found, groups, given, splits)
    check_filled(by_path if splits else [], sources)
    # DAiSEE's labels are the benchmark as they stand, so its users have nothing to correct.
    whole = {
        paths[name]: labels[name]
        for name, clip in clips.items()
        if not (clip.interval_s or clip.box)
    }
    check_copies(copies, by_path if splits else [], {} if listing.format == "daisee" else whole)
    folds = [{name: fold[paths[name]] for name in clips} for fold in by_path]
    videos, traits, source_notes = describe_sources(
        {n: windows[n] for n in clips}, checks, tree, dataset
    )
    tables, table_notes = match_face_tables(videos, tree)

    notes = [describe_subset(len(clips), len(clips) + skipped)] if skipped else []
    notes += [*listing.notes, *window_notes, *source_notes, *table_notes, *group_notes]
    notes += notes_on_splits(given, rows, splits, has_subjects=has_subjects) if splits else []
    notes += notes_on_subjects(labelled, dataset.subject_pattern)
    notes += notes_on_groups(grouped.loc[list(clips)])
    notes += notes_on_unused_labels(rows, dataset)
    notes += notes_on_classes(scale.classes, labels, folds if splits else [])
    notes += tree.notes_on_skipped(
        {row.table for row in listing.clips} | set(tables.table),
        imported=any(row.interval_s for row in rows),
    )
    complete = lost <= CLIPS_BROKEN_IN_RELEASE
    if listing.official and not complete:
        notes.append(f"Unlike the official release: {lost:,} labelled clips are not usable.")
    notes += [f"These videos are identical: {some(same)}." for same in copies]
    notes += [f"{path} {checks[path].note}." for path in sources if checks[path].note]
    subjects = {name: clip.subject for name, clip in clips.items()}
    # Disputed windows count, since leaving them out would overstate the agreement.
    raters, alpha, alpha_level = agreement(list(verdicts.values()), scale)
    audit = Audit(
        format=listing.format,
        target=dataset.target if listing.format == "daisee" else None,
        official_daisee=listing.official and complete and not skipped,
        subset=dataset.subset if skipped else None,
        synthetic=tree.synthetic,
        has_subjects=has_subjects,
        folds=len(folds),
        left_out=sorted(left_out, key=lambda out: (REASONS.index(out.reason), out.clip)),
        notes=notes,
        raters=raters,
        alpha=alpha,
        alpha_level=alpha_level,
        **count_clips(scale.classes, labels, subjects, folds[0]),
    )
    columns = {"clip_id": list(clips), "subject": list(subjects.values())}
    for name, target in targets.items():
        column = "label" if name == dataset.target else f"label_{name}"
        columns[column] = [target.verdicts[clip].label for clip in clips]
    ratings = [
        (name, rater or "unnamed", label)
        for name in (clips if raters else [])
        for rater, label in sorted(verdicts[name].ratings.items())
    ]
    return Index(
        videos=videos,
        labels=pd.DataFrame(columns),
        folds=pd.DataFrame(
            [(n, name, fold[name]) for name in clips for n, fold in enumerate(folds)],
            columns=["fold", "clip_id", "split"],
        ),
        ratings=pd.DataFrame(ratings, columns=["clip_id", "rater", "label"]),
        tables=tables,
        traits=traits.join(grouped, on="clip_id"),
        targets={name: target.scale for name, target in targets.items()},
        audit=audit,
        given_splits={name: clip.split for name, clip in clips.items() if clip.split},
    )
