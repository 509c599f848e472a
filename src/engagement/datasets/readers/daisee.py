"""The reader for DAiSEE as it is downloaded (Gupta et al., arXiv:1609.01885)."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from engagement.datasets.columns import TARGET
from engagement.datasets.labelling.labels import label_key
from engagement.datasets.listing import READERS, Entry, Listing, ReaderSettings
from engagement.datasets.names import some, split_named
from engagement.datasets.readers.table import LabelFile
from engagement.datasets.settings import SPLITS, Columns, DatasetSettings, Split
from engagement.datasets.sheets import read_sheets
from engagement.datasets.tree import Tree
from engagement.runtime.errors import UserError

LEVELS = ["0", "1", "2", "3"]
TARGETS = ("boredom", "engagement", "confusion", "frustration")  # in the order of the columns


@dataclass(frozen=True)
class OfficialSplit:
    sha256: str  # of the label file
    subjects: int
    level_counts: dict[str, list[int]]  # by target


OFFICIAL: dict[Split, OfficialSplit] = {
    "train": OfficialSplit(
        "e7f83a3f8f2ebb8f362cfd580238a17b830391bb16ca4bc188e1d9c796bef9ad",
        subjects=69,
        level_counts={
            "boredom": [2433, 1696, 1073, 156],
            "engagement": [34, 213, 2617, 2494],
            "confusion": [3616, 1245, 431, 66],
            "frustration": [4183, 941, 191, 43],
        },
    ),
    "validation": OfficialSplit(
        "fa229b1459ac7351e69d811abf9bb1a51d38ff7392bee190f8ebef44e88ca36c",
        subjects=19,
        level_counts={
            "boredom": [446, 376, 475, 132],
            "engagement": [23, 143, 813, 450],
            "confusion": [942, 322, 153, 12],
            "frustration": [1058, 271, 81, 19],
        },
    ),
    "test": OfficialSplit(
        "300789feb364ad0fe78d34736c903302166e64e4af3e4f9127de2479a7b2d7ce",
        subjects=21,
        level_counts={
            "boredom": [823, 584, 338, 39],
            "engagement": [4, 84, 882, 814],
            "confusion": [1200, 427, 136, 21],
            "frustration": [1388, 316, 57, 23],
        },
    ),
}
# One training clip fails the checksum of the official archive.
CLIPS_BROKEN_IN_RELEASE = 1


def looks_like_daisee(tree: Tree) -> bool:
    """Whether a file like TrainLabels.csv lies in Labels, or beside videos nested as DAiSEE's."""
    tables = [table for split in SPLITS for table in _label_files(tree, split)]
    return bool(tables) and (
        any(PurePosixPath(table).parent.name.lower() == "labels" for table in tables)
        or any(_subject_folder(video) for video in tree.videos)
    )


@READERS.register("daisee")
def read_daisee(_: ReaderSettings, tree: Tree, dataset: DatasetSettings) -> Listing:
    """Reads the three split files. AllLabels.csv is not their union, and is not the benchmark."""
    if dataset.target not in TARGETS:
        raise UserError(
            f"dataset.target is {dataset.target}, but DAiSEE has {some(TARGETS)}. Choose one."
        )
    others = {name: name for name in TARGETS if name != dataset.target}
    columns = Columns(file="ClipID", label=dataset.target)
    unnamed = {"file": 0, "label": 1 + TARGETS.index(dataset.target)}
    unnamed |= {TARGET + name: 1 + TARGETS.index(name) for name in others}
    clips: list[Entry] = []
    notes: list[str] = []
    differences: list[str] = []
    for split in SPLITS:
        table = _only_label_file(tree, split)
        label_file = LabelFile(tree, table, split, dataset, others)
        rows = read_sheets(tree.root, table)[""]
        listed = [_checked(clip) for clip in label_file.read(rows, columns, unnamed, notes.append)]
        sha256 = hashlib.sha256((tree.root / table).read_bytes()).hexdigest()
        differences += _differences(split, listed, sha256, dataset.target)
        clips += listed
    if dataset.merge_labels or dataset.drop_labels or dataset.score_levels:
        differences.append("levels are merged or dropped")
    if not tree.synthetic:
        notes += [f"Unlike the official release: {difference}." for difference in differences]
    return Listing("daisee", clips, notes, LEVELS, official=not differences)


def _label_files(tree: Tree, split: Split) -> list[str]:
    return [
        table
        for table in tree.tables
        if (match := re.search(r"(?:^|/)([a-z]+)labels\.csv$", table.lower()))
        and split_named(match[1], {}) == split
    ]


def _only_label_file(tree: Tree, split: Split) -> str:
    tables = _label_files(tree, split)
    if len(tables) != 1:
        raise UserError(
            f"DAiSEE has one Labels/{split.title()}Labels.csv, but {tree.root} has "
            f"{some(tables) or 'none'}. Set dataset.root to the folder that holds DataSet and "
            "Labels. If this is another dataset, set dataset.format to table."
        )
    return tables[0]


def _subject_folder(video: str) -> str:
    """The subject of a video that lies in <subject>/<clip>/<clip>.avi."""
    path = PurePosixPath(video)
    return path.parent.parent.name if path.parent.name == path.stem else ""


def _checked(clip: Entry) -> Entry:
    """The clip with its subject, once its level is known to be one of DAiSEE's."""
    if clip.label and label_key(clip.label) not in LEVELS:
        raise UserError(
            f"{clip.source}: the level is {clip.label!r}, but DAiSEE's are 0 to 3. Correct it. "
            "If this is another dataset, set dataset.format to table."
        )
    # In a flattened copy, and for a missing video, the name still starts with the subject.
    path = clip.path or clip.name
    return replace(clip, subject=_subject_folder(path) or PurePosixPath(path).stem[:6])


def _differences(split: Split, clips: list[Entry], sha256: str, target: str) -> list[str]:
    official = OFFICIAL[split]
    levels = Counter(label_key(clip.label) for clip in clips)
    comparisons = {
        "label rows": (len(clips), sum(official.level_counts[target])),
        "subjects": (len({clip.subject for clip in clips}), official.subjects),
        f"clips per {target} level": (
            [levels[level] for level in LEVELS],
            official.level_counts[target],
        ),
    }
    differences = [
        f"{split} has {found} {what}, not {expected}"
        for what, (found, expected) in comparisons.items()
        if found != expected
    ]
    if not differences and sha256 != official.sha256:
        return [f"the {split} label file has the official counts, but other bytes"]
    return differences
