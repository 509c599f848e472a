"""The videos that a command was given."""

from collections.abc import Iterable
from pathlib import Path

from engagement.datasets.names import natural_key
from engagement.datasets.tree import VIDEO_SUFFIXES
from engagement.project import paths
from engagement.runtime.errors import UserError

Paths = str | Path | Iterable[str | Path]


def list_videos(given: Paths) -> list[Path]:
    """Each file once, with folders searched to any depth."""
    videos: dict[Path, Path] = {}
    for path in map(Path, [given] if isinstance(given, str | Path) else given):
        found = [path]
        if path.is_dir():
            found = sorted(filter(_is_video, path.rglob("*")), key=lambda p: natural_key(str(p)))
            if not found:
                raise UserError(f"{path} holds no video ({' '.join(VIDEO_SUFFIXES)}).")
        for video in found:
            videos.setdefault(video.absolute(), video)
    return list(videos.values())


def find_clips(names: list[str]) -> list[Path]:
    """Videos by their paths or, inside a project, by their clip IDs."""
    from engagement.storage.videos import locate_videos

    indexed = locate_videos() if paths.VIDEOS.exists() else {}
    return list_videos(indexed[name][0] if name in indexed else name for name in names)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.name[0] != "." and not path.is_dir()


def distinct_stems(videos: list[Path]) -> dict[Path, str]:
    """A file name for each video. Later ones of the same stem get a number."""
    names: dict[Path, str] = {}
    taken: set[str] = set()
    for video in videos:
        name, number = video.stem, 1
        while name.casefold() in taken:  # some file systems ignore case
            number += 1
            name = f"{video.stem}-{number}"
        taken.add(name.casefold())
        names[video] = name
    return names
