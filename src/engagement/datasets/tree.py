"""One walk over a dataset's folder, and finding the video that a table's row means."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from engagement.datasets.names import comparable, id_key, some, without_decimals
from engagement.runtime.errors import UserError

VIDEO_SUFFIXES = (
    *(".3g2", ".3gp", ".3gpp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".m2p", ".m2t"),
    *(".m2ts", ".m2v", ".m4v", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts"),
    *(".mxf", ".ogm", ".ogv", ".qt", ".tod", ".ts", ".vob", ".vro", ".webm", ".wmv"),
)
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json")
SYNTHETIC_MARKER = "SYNTHETIC.txt"
_LISTED_SUFFIXES = (*VIDEO_SUFFIXES, *TABLE_SUFFIXES, ".txt")


@dataclass(frozen=True)
class Tree:
    """The videos and tables below `root`, as sorted POSIX paths relative to it."""

    root: Path
    videos: list[str]
    tables: list[str]
    texts: list[str]
    synthetic: bool
    misnamed: list[str]  # videos and tables whose paths are not UTF-8, with such bytes spelled out
    others: Counter[str]  # the remaining files, by suffix

    @property
    def label_texts(self) -> list[str]:
        return [text for text in self.texts if names_labels(text)]

    def notes_on_skipped(self, used: Collection[str] = ()) -> list[str]:
        """What is not read, given the tables that are."""
        unread = (file for file in (*self.tables, *self.texts) if file not in used)
        counts = self.others + Counter(map(_suffix, unread))
        kinds = [f"{count:,} {suffix}" for suffix, count in sorted(counts.items())]
        notes = [f"Skipped files: {some(kinds, 30)}."] if kinds else []
        if texts := [text for text in self.label_texts if text not in used]:
            notes.append(
                f"{some(texts, 3)} may hold labels, but .txt is not read. To use such a file, "
                'save it as "CSV UTF-8", with a name that ends in .csv.'
            )
        return notes

    def not_found(self, message: str) -> UserError:
        """An error about absent videos or labels, which may be among the files passed over."""
        lines = [message, *self.notes_on_skipped(self.tables)]
        if self.misnamed:
            lines.append(f"These names are not UTF-8, so rename them: {some(self.misnamed)}.")
        return UserError("\n".join(lines))

    def find_video(
        self, name: str, *, table: str, source: str, homes: list[Callable[[str], bool]]
    ) -> str | None:
        """The video that `name` means in `table`, or None if there is none.

        Among videos of one name, those below a folder that each of `homes` accepts are preferred.
        """
        beside_table = inside_root(name, source, start=posixpath.dirname(table))
        written = posixpath.normpath(name.replace("\\", "/"))
        folder, stem = comparable(posixpath.dirname(written)), _stem(written)
        if folder and beside_table in self._videos:
            return beside_table
        places = (comparable(posixpath.dirname(beside_table)), folder)

        def in_folder(video: str) -> bool:
            actual = comparable(posixpath.dirname(video))
            return not folder or actual in places or f"/{actual}".endswith(f"/{folder}")

        # A spreadsheet drops leading zeros but never adds them, so 007 does not mean 7.mp4.
        matches = [
            video
            for video in self._videos_by_id.get(id_key(stem), [])
            if in_folder(video)
            and comparable(_stem(video)).endswith(without_decimals(comparable(stem)))
        ]
        preferences: list[Callable[[str], bool]] = [
            lambda video: bool(folder) and comparable(posixpath.dirname(video)) == places[0],
            lambda video: bool(folder) and comparable(posixpath.dirname(video)) == places[1],
            *(partial(_is_below, is_home) for is_home in homes),
            lambda video: (
                comparable(posixpath.basename(video)) == comparable(posixpath.basename(written))
            ),
            lambda video: comparable(_stem(video)) == comparable(stem),
            lambda video: _stem(video) == stem,
            lambda video: video == beside_table,
        ]
        for preferred in preferences:
            if len(matches) > 1:
                matches = list(filter(preferred, matches)) or matches
        if len(matches) > 1:
            raise UserError(
                f"{source}: {name!r} could be any of {some(matches)}. "
                "Write its whole path, with the extension."
            )
        return matches[0] if matches else None

    def has_video_named(self, name: str) -> bool:
        return id_key(_stem(name.replace("\\", "/"))) in self._videos_by_id

    @cached_property
    def _videos(self) -> set[str]:
        return set(self.videos)

    @cached_property
    def _videos_by_id(self) -> dict[str, list[str]]:
        videos = defaultdict(list)
        for video in self.videos:
            videos[id_key(_stem(video))].append(video)
        return videos


def names_labels(path: str) -> bool:
    return bool(re.search("label|annot", path, re.IGNORECASE))


def inside_root(name: str, source: str, *, start: str = "") -> str:
    """A path written relative to the folder `start`, made relative to the root."""
    path = posixpath.normpath(posixpath.join(start, name.replace("\\", "/")))
    if path.split("/")[0] in ("", "..") or re.match(r"[A-Za-z]:[\\/]", name):
        raise UserError(
            f"{source}: the path {name!r} is absolute or leaves the dataset's folder, where DVC "
            "would not see it change. Put the file, or a link to it, in that folder, and write "
            "a relative path."
        )
    return path


def scan_tree(root: Path) -> Tree:
    """Lists a dataset's folder, without a system call for any plain file."""
    if root.is_file():
        raise UserError(f"{root} is a file. Name the folder that holds the videos and labels.")
    if not root.is_dir():
        state = "is a link to nothing" if root.is_symlink() else "does not exist"
        raise UserError(
            f"The dataset folder {root} {state}. Link "
            "your dataset with `ln -s /path/to/dataset data/raw`, and set dataset.root to data/raw."
        )
    files: list[str] = []
    others: Counter[str] = Counter()
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(root / folder) as entries:
                for entry in entries:
                    name = entry.name.lower()
                    if name.startswith((".", "~$", "__macosx")):
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}{entry.name}/")
                    elif name.endswith(".jpg"):
                        others[".jpg"] += 1  # there can be millions, so no link is followed
                    elif entry.is_symlink() and _may_lead_to_folder(entry):
                        raise _linked_folder_error(root, folder + entry.name)
                    elif not (name.endswith(_LISTED_SUFFIXES) and entry.is_file()):
                        others[_suffix(name)] += 1
                    elif folder + entry.name != SYNTHETIC_MARKER:
                        files.append(folder + entry.name)
        except OSError as error:
            raise UserError(
                f"Cannot read {error.filename}: {error.strerror}. Make it readable, or move it "
                "out of the dataset's folder."
            ) from error
    # No manifest or store could hold such a path.
    misnamed = {file for file in files if re.search("[\ud800-\udfff]", file)}
    files = sorted(set(files) - misnamed)
    return Tree(
        root=root,
        videos=[file for file in files if file.lower().endswith(VIDEO_SUFFIXES)],
        tables=[file for file in files if file.lower().endswith(TABLE_SUFFIXES)],
        texts=[file for file in files if file.lower().endswith(".txt")],
        synthetic=(root / SYNTHETIC_MARKER).is_file(),
        misnamed=sorted(os.fsencode(file).decode(errors="backslashreplace") for file in misnamed),
        others=others,
    )


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower() or "with no suffix"


def _is_below(is_home: Callable[[str], bool], video: str) -> bool:
    return any(map(is_home, video.split("/")[:-1]))


def _may_lead_to_folder(link: os.DirEntry[str]) -> bool:
    # A dangling link without an extension is most likely a folder on an unmounted drive.
    return link.is_dir() or ("." not in link.name and not link.is_file())


def _linked_folder_error(root: Path, link: str) -> UserError:
    return UserError(
        f"{root / link} is a link to a folder. DVC skips such links inside a dataset, so it "
        "would not notice a changed video or label there. Replace it with a tree of links to "
        f"files, which DVC does follow: remove the link, then `cp -Rs /path/to/folder "
        f"{root / link}`."
    )


def _stem(path: str) -> str:
    """The file's name without a video extension; the 2 of "take.2" is not one."""
    name = posixpath.basename(path)
    return name.rpartition(".")[0] if name.lower().endswith(VIDEO_SUFFIXES) else name
