"""Choosing output files so that nothing of the user's, or of another video's, is overwritten."""

import hashlib
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from engagement.runtime.errors import UserError

HEAD_BYTES = 8192


def candidate_files(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    """stem.suffix, stem-2.suffix, and so on."""
    return (folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))


def video_mark(video: Path) -> str:
    """Stands for the video's place, in the files that are made from it."""
    return hashlib.sha256(os.fsencode(video.parent.resolve() / video.name)).hexdigest()


def may_replace(file: Path, mark: str) -> bool:
    """Whether the file is absent, empty, or an earlier output: one with `mark` near its start."""
    if not file.is_file():
        return not file.exists()
    with file.open("rb") as opened:
        head = opened.read(HEAD_BYTES)
    return not head or mark.encode() in head


def prepare_output(file: Path, suffixes: tuple[str, ...], mark: str) -> None:
    """Refuse a wrong name for an output before any work is done."""
    if file.suffix.lower() not in suffixes:
        raise UserError(f"{file} cannot be the output. End its name in {' or '.join(suffixes)}.")
    if not may_replace(file, mark):
        raise UserError(
            f"{file} exists, and is not an earlier output of this command. Choose another name."
        )
    prepare_folder(file.parent)


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise UserError(f"{folder} is not a folder. Choose another place to write.") from error
