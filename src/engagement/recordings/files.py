"""The videos that a command is given, and output names that overwrite nothing of the user's."""

import hashlib
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from engagement.datasets.names import natural_key
from engagement.datasets.sources.face_tables import toolkit_of
from engagement.datasets.tree import VIDEO_SUFFIXES
from engagement.runtime.errors import UserError
from engagement.runtime.files import keep_from_git
from engagement.video.footage import Footage
from engagement.video.pictures import PICTURE_SUFFIXES

HEAD_BYTES = 8192
Paths = str | Path | Iterable[str | Path]


def list_videos(given: Paths, *, pictures_are_frames: bool = False) -> list[Path]:
    """Each source once, with folders searched to any depth.

    A folder with no video gives its stills, or the folders that hold them if they are frames, or
    else its OpenFace and py-feat tables.
    """
    sources: dict[Path, Path] = {}
    for path in map(Path, [given] if isinstance(given, str | Path) else given):
        found = [path]
        if path.is_dir():
            files = list(_files_below(path, set()))
            used = (
                [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
                or [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
                or list(filter(toolkit_of, files))
            )
            if not used:
                raise UserError(f"{path} holds no video ({' '.join(VIDEO_SUFFIXES)}).")
            if others := Counter(file.suffix or "with no suffix" for file in {*files} - {*used}):
                counts = ", ".join(f"{count:,} {name}" for name, count in sorted(others.items()))
                warnings.warn(f"Other files in {path} were skipped: {counts}.", stacklevel=2)
            are_frames = pictures_are_frames and used[0].suffix.lower() in PICTURE_SUFFIXES
            found = [file.parent if are_frames else file for file in used]
        for source in found:
            sources.setdefault(source.absolute(), source)
    return list(sources.values())


def _files_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Linked folders are followed, each real folder once."""
    seen.add(folder.resolve())
    for path in sorted(folder.glob("[!.]*"), key=lambda path: natural_key(path.name)):
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _files_below(path, seen)


def candidate_files(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    """stem.suffix, stem-2.suffix, and so on."""
    return (folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))


def output_file(folder: Path, video: Path, ending: str) -> Path:
    """The video's stem with this ending, numbered until it is free or holds an earlier output."""
    words, _, suffix = ending.rpartition(".")
    names = candidate_files(folder, video.stem + words, f".{suffix}")
    return next(file for file in names if may_replace(file, video_mark(video)))


def video_mark(video: Path) -> str:
    """Stands for the video's place, in the files that are made from it."""
    return hashlib.sha256(os.fsencode(video.parent.resolve() / video.name)).hexdigest()


def may_replace(file: Path, mark: str | tuple[str, ...]) -> bool:
    """Whether the file is absent, empty, or an earlier output: one with a mark near its start."""
    if not file.is_file():
        return not file.exists()
    with file.open("rb") as opened:
        head = opened.read(HEAD_BYTES)
    return not head or any(
        own.encode() in head for own in ([mark] if isinstance(mark, str) else mark)
    )


def prepare_output(file: Path, suffixes: tuple[str, ...], mark: str | tuple[str, ...]) -> None:
    """Refuse a wrong name for an output before any work is done."""
    if file.suffix.lower() not in suffixes:
        raise UserError(f"{file} cannot be the output. End its name in {' or '.join(suffixes)}.")
    if not may_replace(file, mark):
        raise UserError(
            f"{file} exists, and is not an earlier output of this command. Choose another name."
        )
    prepare_folder(file.parent)
    keep_from_git(file)


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise UserError(f"{folder} is not a folder. Choose another place to write.") from error


def printable_path(path: str | Path) -> str:
    """With any bytes that are not UTF-8 spelled out, so that it can be printed and stored."""
    return os.fsencode(path).decode(errors="backslashreplace")


def warn_of_note(footage: Footage) -> None:
    """Say what is unusual about a video that can be used, such as that it breaks off."""
    if note := footage.timeline.note:
        warnings.warn(f"{printable_path(footage.video)} {note}.", stacklevel=2)
