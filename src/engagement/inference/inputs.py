"""The videos that a command was given."""

from collections.abc import Iterable, Iterator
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
            found = list(_videos_below(path, set()))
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


def _videos_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Linked folders are followed, each real folder once."""
    seen.add(folder.resolve())
    for path in sorted(folder.glob("[!.]*"), key=lambda path: natural_key(path.name)):
        if not path.is_dir():
            if path.suffix.lower() in VIDEO_SUFFIXES:
                yield path
        elif path.resolve() not in seen:
            yield from _videos_below(path, seen)
