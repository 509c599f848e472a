"""Writes a tree with DAiSEE's layout, counts and quirks. Every ID and label in it is made up."""

import random
from dataclasses import dataclass, field

from engagement.datasets.readers.daisee import OFFICIAL, TARGETS

HEADER = "ClipID,Boredom,Engagement,Confusion,Frustration "
UNLABELLED = {"train": 124, "validation": 291, "test": 82}
MP4_FILES = {"train": 506, "validation": 0, "test": 146}


@dataclass
class Written:
    """What the tree holds. Paths are relative to its root."""

    rows: list = field(default_factory=list)  # dicts: clip_id, path, subject, split, each target
    unlabelled: list = field(default_factory=list)  # paths
    missing: str = ""  # the file name whose folder is empty


def write_name(path):
    """Stands in for a video: a few bytes that differ from file to file."""
    path.write_text(path.name)


def write_daisee_tree(
    root, write_video=write_name, *, scale=1.0, folders=("DataSet", "Train", "Validation", "Test")
):
    """Calls `write_video(path)` for each clip, which must give each its own content.

    At `scale` 1 there are 9,068 clip folders, one of them empty. A smaller scale keeps every quirk
    and at least one clip of each level in each split.
    """
    written = Written()
    (root / "Labels").mkdir(parents=True)
    all_lines = []
    for number, (split, official) in enumerate(OFFICIAL.items(), start=1):
        labels = _labels(official, scale, random.Random(number))
        subjects = [f"{number}9{n:04d}" for n in range(max(2, round(official.subjects * scale)))]
        lines = []
        for place in range(len(labels) + max(1, round(UNLABELLED[split] * scale))):
            count, turn = divmod(place, len(subjects))
            # Stems have 8 to 11 digits, and some start with another: ...10, ...101, ...1001.
            stem = f"{subjects[turn]}{10 + count // 4}{('', '1', '01', '001')[count % 4]}"
            name = stem + (".mp4" if place < MP4_FILES[split] * scale else ".avi")
            path = f"{folders[0]}/{folders[number]}/{subjects[turn]}/{stem}/{name}"
            (root / path).parent.mkdir(parents=True)
            if place % 100 == 0:
                for frame in (1, 2):
                    (root / path).with_name(f"{stem}{frame}.jpg").touch()
            if place >= len(labels):
                written.unlabelled.append(path)
                all_lines.append(f"{name},0,2,0,0")
            else:
                lines.append(",".join([name, *labels[place].values()]))
                if split == "train" and not written.missing and labels[place]["engagement"] == "2":
                    written.missing = name
                    continue
                clip = {"clip_id": stem, "path": path, "subject": subjects[turn], "split": split}
                written.rows.append(clip | labels[place])
            write_video(root / path)
        _write_lines(root / "Labels" / f"{split.title()}Labels.csv", [HEADER, *lines])
        _write_lines(root / folders[0] / f"{split.title()}.txt", [x.split(",")[0] for x in lines])
        all_lines += lines[1:]  # AllLabels.csv both adds rows and lacks some
    _write_lines(root / "Labels" / "AllLabels.csv", [HEADER, *all_lines])
    (root / "GenderClips").mkdir()
    for name in ("README.txt", "extractFrames.py", "hog.py", "GenderClips/Females"):
        (root / name).touch()
    return written


def _labels(official, scale, generator):
    """A dict of levels per clip. Each target's commonest level takes up the rounding."""
    counts = {
        target: [max(1, round(count * scale)) for count in official.level_counts[target]]
        for target in TARGETS
    }
    total = max(map(sum, counts.values()))
    columns = []
    for levels in counts.values():
        levels[levels.index(max(levels))] += total - sum(levels)
        column = [str(level) for level, count in enumerate(levels) for _ in range(count)]
        columns.append(generator.sample(column, total))
    return [dict(zip(TARGETS, row, strict=True)) for row in zip(*columns, strict=True)]


def _write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n")
