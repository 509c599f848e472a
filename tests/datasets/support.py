"""Datasets of stand-in videos, and indexing them without a decoder."""

import hashlib

import openpyxl

from engagement.datasets.checks import VideoCheck
from engagement.datasets.index import index_dataset
from engagement.datasets.settings import DatasetSettings, SplitSettings


def check_bytes(paths):
    """A video is healthy unless it is empty."""
    contents = [path.read_bytes() for path in paths]
    return [
        VideoCheck(hashlib.sha256(content).hexdigest(), 10.0, "" if content else "is empty")
        for content in contents
    ]


def never_check(paths):
    raise AssertionError("videos were opened before a cheap error was raised")


def index(root, /, *, splits=None, check=check_bytes, **dataset):
    return index_dataset(root, DatasetSettings(**dataset), SplitSettings(**splits or {}), check)


def write_videos(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(path.encode())


def write_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(list(row))
        workbook.save(path)
    else:
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


def write_dataset(root, rows, header=("file", "label", "subject", "split")):
    """A labels.csv, and the video that each row starts with."""
    write_videos(root, [row[0] for row in rows])
    write_table(root / "labels.csv", [header[: len(rows[0])], *rows])


def people(count, clips=2):
    """Rows of file, label and subject."""
    return [
        [f"s{subject}_{clip}.mp4", clip % 2, f"s{subject}"]
        for subject in range(1, count + 1)
        for clip in range(clips)
    ]


def column(found, name):
    """One column of the manifest, by clip ID."""
    return found.manifest().set_index("clip_id")[name].to_dict()


def rows_of(found):
    """The manifest without its times."""
    return found.manifest().drop(columns=["start_s", "end_s"]).to_numpy().tolist()


def left_out(found):
    return [(clip.clip, clip.reason) for clip in found.audit.left_out]
