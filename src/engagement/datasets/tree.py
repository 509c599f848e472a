"""One walk over a dataset's folder, and finding the video that a table's row means."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from engagement.datasets.annotations.tools import is_annotation_file
from engagement.datasets.columns import find_header
from engagement.datasets.names import comparable, id_key, some, without_decimals
from engagement.datasets.settings import Columns
from engagement.datasets.sheets import read_sheets
from engagement.datasets.sources.face_tables import toolkit_of
from engagement.runtime.errors import UserError
from engagement.video.pictures import PICTURE_SUFFIXES

VIDEO_SUFFIXES = (
    *(".3g2", ".3gp", ".3gpp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".m2p", ".m2t"),
    *(".m2ts", ".m2v", ".m4v", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts"),
    *(".mxf", ".ogm", ".ogv", ".qt", ".tod", ".ts", ".vob", ".vro", ".webm", ".wmv"),
)
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json")
SYNTHETIC_MARKER = "SYNTHETIC.txt"
_LISTED_SUFFIXES = (*VIDEO_SUFFIXES, *TABLE_SUFFIXES, ".txt", ".eaf")

Kind = Literal["videos", "stills", "frames", "tables"]
# What a row may add to a source's name. Frames and tables go by their video's name as well.
_NAME_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "videos": VIDEO_SUFFIXES,
    "stills": PICTURE_SUFFIXES,
    "frames": VIDEO_SUFFIXES,
    "tables": (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES, ".csv"),
}


@dataclass(frozen=True)
class Tree:
    """The videos and tables below `root`, as sorted POSIX paths relative to it."""

    root: Path
    kind: Kind
    videos: list[str]  # the sources of that kind: videos, stills, folders of frames or face tables
    tables: list[str]  # those that may be label tables
    face_tables: dict[str, str]  # each one's toolkit
    annotations: list[str]  # the files of annotation tools
    pictures: list[str]  # empty unless they are the sources or their frames
    texts: list[str]
    synthetic: bool
    misnamed: list[str]  # videos and tables whose paths are not UTF-8, with such bytes spelled out
    others: Counter[str]  # the remaining files, by suffix

    @property
    def label_texts(self) -> list[str]:
        return [text for text in self.texts if names_labels(text)]

    @property
    def has_pictures(self) -> bool:
        return any(suffix in self.others for suffix in PICTURE_SUFFIXES)

    def notes_on_skipped(self, used: Collection[str] = (), *, imported: bool = False) -> list[str]:
        """What is not read, given the tables that are, and whether they hold the annotations."""
        unread = (
            file for file in (*self.tables, *self.face_tables, *self.texts) if file not in used
        )
        counts = self.others + Counter(map(_suffix, unread))
        kinds = [f"{count:,} {suffix}" for suffix, count in sorted(counts.items())]
        notes = [f"Skipped files: {some(kinds, 30)}."] if kinds else []
        if texts := [text for text in self.label_texts if text not in used]:
            notes.append(
                f"{some(texts, 3)} may hold labels, but .txt is not read. To use such a file, "
                'save it as "CSV UTF-8", with a name that ends in .csv.'
            )
        if self.annotations and not imported:
            notes.append(import_advice(self.annotations))
        return notes

    def not_found(self, message: str) -> UserError:
        """An error about absent videos or labels, which may be among the files passed over."""
        lines = [message, *self.notes_on_skipped({*self.tables, *self.videos})]
        if self.kind == "videos" and self.has_pictures:
            lines.append("If the pictures are the clips, set dataset.clips to stills or frames.")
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
        folder, stem = comparable(posixpath.dirname(written)), self._stem(written)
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
            and comparable(self._stem(video)).endswith(without_decimals(comparable(stem)))
        ]
        preferences: list[Callable[[str], bool]] = [
            lambda video: bool(folder) and comparable(posixpath.dirname(video)) == places[0],
            lambda video: bool(folder) and comparable(posixpath.dirname(video)) == places[1],
            *(partial(_is_below, is_home) for is_home in homes),
            lambda video: (
                comparable(posixpath.basename(video)) == comparable(posixpath.basename(written))
            ),
            lambda video: comparable(self._stem(video)) == comparable(stem),
            lambda video: self._stem(video) == stem,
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

    def described_by(self, table: str) -> list[str]:
        """The sources with a face table's name: beside it, or else in the most similar folders."""
        if self.kind == "tables":
            return [table]
        folders, stem = table.split("/")[:-1], posixpath.basename(table)[: -len(".csv")]
        likeness = {
            video: (own == folders, len(set(own) & set(folders)))
            for video in self._videos_by_id.get(id_key(stem), [])
            if comparable(self._stem(video)) == comparable(stem)
            for own in [video.split("/")[:-1]]
        }
        return [video for video, own in likeness.items() if own == max(likeness.values())]

    def _stem(self, path: str) -> str:
        """The name without a source's extension; the 2 of "take.2" is not one."""
        name = posixpath.basename(path)
        return name.rpartition(".")[0] if name.lower().endswith(_NAME_SUFFIXES[self.kind]) else name

    @cached_property
    def _videos(self) -> set[str]:
        return set(self.videos)

    @cached_property
    def _videos_by_id(self) -> dict[str, list[str]]:
        videos = defaultdict(list)
        for video in self.videos:
            videos[id_key(self._stem(video))].append(video)
        return videos


def names_labels(path: str) -> bool:
    return bool(re.search("label|annot", path, re.IGNORECASE))


def import_advice(annotations: list[str]) -> str:
    return (
        f"Files of ELAN, BORIS or CARMA are not read as they are: {some(annotations, 3)}. Run "
        "`engagement import FILE... --out labels.csv`, and put that table in the dataset's folder."
    )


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


def scan_tree(root: Path, kind: Kind = "videos") -> Tree:
    """Lists a dataset's folder, without a system call for any video or picture."""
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
    listed = _LISTED_SUFFIXES + (PICTURE_SUFFIXES if kind in ("stills", "frames") else ())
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
                    elif name.endswith(".jpg") and ".jpg" not in listed:
                        others[".jpg"] += 1  # there can be millions, so no link is followed
                    elif entry.is_symlink() and _may_lead_to_folder(entry):
                        raise _linked_folder_error(root, folder + entry.name)
                    elif not (name.endswith(listed) and entry.is_file()):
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

    def ending(*suffixes: str) -> list[str]:
        return [file for file in files if file.lower().endswith(suffixes)]

    face_tables = {file: toolkit for file in ending(".csv") if (toolkit := toolkit_of(root / file))}
    annotations = [
        file
        for file in ending(*TABLE_SUFFIXES, ".txt", ".eaf")
        if file not in face_tables
        and is_annotation_file(root / file)
        and not _is_label_table(root, file)
    ]
    known, pictures = {*face_tables, *annotations}, ending(*PICTURE_SUFFIXES)
    sources = {
        "videos": ending(*VIDEO_SUFFIXES),
        "stills": pictures,
        "frames": sorted(set(map(posixpath.dirname, pictures)) - {""}),
        "tables": list(face_tables),
    }
    if kind != "videos":
        others.update(map(_suffix, sources["videos"]))
    return Tree(
        root=root,
        kind=kind,
        videos=sources[kind],
        tables=[file for file in ending(*TABLE_SUFFIXES) if file not in known],
        face_tables={file: str(toolkit) for file, toolkit in face_tables.items()},
        annotations=annotations,
        pictures=pictures,
        texts=[file for file in ending(".txt") if file not in known],
        synthetic=(root / SYNTHETIC_MARKER).is_file(),
        misnamed=sorted(os.fsencode(file).decode(errors="backslashreplace") for file in misnamed),
        others=others,
    )


def _is_label_table(root: Path, file: str) -> bool:
    """An export that someone has given the usual columns of videos and labels needs no import."""
    with suppress(UserError):
        for rows in read_sheets(root, file).values() if _suffix(file) in TABLE_SUFFIXES else []:
            if found := find_header(rows[:10], Columns()):
                names = (row.cell(found[1]["file"]).lower() for row in rows)
                return any(name.endswith(VIDEO_SUFFIXES) for name in names)
    return False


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
