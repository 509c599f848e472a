"""What a dataset's sources give each clip: its span, frame rate, traits and its face tables."""

from collections import defaultdict
from dataclasses import replace

import pandas as pd

from engagement.datasets.checks import VideoCheck
from engagement.datasets.clip import open_footage
from engagement.datasets.labelling.intervals import ALREADY_CUT
from engagement.datasets.labelling.windows import Window
from engagement.datasets.listing import Entry
from engagement.datasets.names import some
from engagement.datasets.settings import DatasetSettings
from engagement.datasets.sources.hashes import hash_content
from engagement.datasets.sources.table_footage import read_table_once
from engagement.datasets.traits import TRAITS, traits_of
from engagement.datasets.tree import Tree
from engagement.runtime.errors import UserError
from engagement.video.footage import USUAL_FRAME_RATE

# A rating tool's last bin, and a time that is rounded up, run a little past the last frame.
_OVERRUN_S = 1.0


def describe_sources(
    windows: dict[str, Window], checks: dict[str, VideoCheck], tree: Tree, dataset: DatasetSettings
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """`Index.videos`, the traits, and the audit's notes. Each recording is probed at most once."""
    by_path: dict[str, dict[str, Window]] = defaultdict(dict)
    for clip_id, window in windows.items():
        by_path[str(window.entry.path)][clip_id] = window
    rows, traits, guessed = [], [], False
    for path, own in by_path.items():
        first, check = next(iter(own.values())).entry, checks[path]
        rate = _frame_rate(first, tree, dataset)
        guessed |= bool(rate and not dataset.frame_rate)
        footage = open_footage(tree.root / path, frame_rate=rate)
        whole_span_s = float(footage.whole.times_s[-1]) if rate else check.span_s
        _check_is_cut(first, whole_span_s)
        for clip_id, window in own.items():
            span_s = whole_span_s
            if interval_s := window.entry.interval_s:
                times_s = footage.whole.times_s
                _check_inside(window, times_s[-1] + times_s[-1] / max(len(times_s) - 1, 1))
                span_s = round(replace(footage, interval_s=interval_s).timeline.times_s[-1], 6)
            times = span_s, *(interval_s or [None] * 2), rate
            box = " ".join(map(str, window.entry.box or ()))
            rows.append((clip_id, path, check.sha256, *times, box))
            traits.append(
                (clip_id, *traits_of(replace(footage, interval_s=interval_s), span_s, check))
            )
    numbers = ["span_s", "start_s", "end_s", "frame_rate"]
    videos = pd.DataFrame(sorted(rows), columns=["clip_id", "path", "sha256", *numbers, "box"])
    note = f"The frames have no times, so {USUAL_FRAME_RATE:g} a second is assumed. If that is "
    notes = [f"{note}wrong, set dataset.frame_rate."] * guessed
    measured = pd.DataFrame(sorted(traits), columns=["clip_id", *TRAITS])
    return videos.astype(dict.fromkeys(numbers, float)), measured, notes


def _frame_rate(clip: Entry, tree: Tree, dataset: DatasetSettings) -> float | None:
    """None for a source with times of its own."""
    source = tree.root / str(clip.path)
    if tree.kind == "stills" and clip.interval_s:
        raise UserError(f"{clip.source}: a still has no times. Set dataset.intervals to false.")
    is_bare = tree.kind == "tables" and read_table_once(source).times_s is None
    if not (is_bare or tree.kind == "frames"):
        return None
    if clip.interval_s and not dataset.frame_rate:
        raise UserError(
            f"{clip.source}: {clip.path} has no times of its own, so this interval cannot be "
            "found in it. Set dataset.frame_rate to its frames per second."
        )
    return dataset.frame_rate or USUAL_FRAME_RATE


def _check_inside(window: Window, length_s: float) -> None:
    is_after = window.entry.interval_s and window.entry.interval_s[0] >= length_s
    for row in window.all_rows:
        start_s, end_s = row.interval_s or (0, 0)
        if is_after or end_s > length_s + _OVERRUN_S:
            raise UserError(
                f"{row.source}: the interval runs from {start_s:g} to {end_s:g} s, but {row.path} "
                f"lasts {length_s:.1f} s. Correct the times. If they are milliseconds, say so in "
                f"the headers, as in start_ms. {ALREADY_CUT}"
            )


def _check_is_cut(clip: Entry, span_s: float) -> None:
    """A file that is much longer than its ignored range cannot have been cut to it."""
    start_s, end_s = clip.cut_from_s or (0, span_s)
    if span_s > 1.1 * (end_s - start_s) + _OVERRUN_S:
        raise UserError(
            f"{clip.source}: {clip.path} lasts {span_s:.1f} s, but this row gives {start_s:g} to "
            f"{end_s:g} s. Set dataset.intervals to true to label that part alone, or to false to "
            "label the whole file."
        )


def match_face_tables(videos: pd.DataFrame, tree: Tree) -> tuple[pd.DataFrame, list[str]]:
    """`Index.tables`, and notes for the audit. A table has the name of the source it describes."""
    used, matches = set(videos.path), defaultdict(list)
    for table, toolkit in tree.face_tables.items():
        for path in used.intersection(tree.described_by(table)):
            matches[path, toolkit].append(table)
    rows, notes = [], []
    for (path, toolkit), tables in sorted(matches.items()):
        if len(tables) == 1 and len(tree.described_by(tables[0])) == 1:
            rows.append((path, toolkit, tables[0], hash_content(tree.root / tables[0], keep=True)))
        else:  # A project without a table stream has no reason to stop.
            notes.append(
                f"{path} has no table, since it is unclear what {some(tables)} describes. Keep "
                "one table for each video, beside it or in folders of the same names."
            )
    found = pd.DataFrame(rows, columns=["path", "toolkit", "table", "sha256"])
    for name, own in found.groupby("toolkit"):
        lacking = sorted(used - set(own.path))
        rest = f" These have none: {some(lacking)}." if lacking else ""
        notes.append(f"{len(own):,} of {len(used):,} sources have a table of {name}.{rest}")
    return found, notes
