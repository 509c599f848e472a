"""The reader for a folder per class, with or without a folder per split."""

from collections import defaultdict
from posixpath import commonpath

from engagement.datasets.listing import READERS, Entry, Listing, ReaderSettings
from engagement.datasets.names import some, split_named, tidy
from engagement.datasets.settings import DatasetSettings
from engagement.datasets.tree import TABLE_SUFFIXES, Tree
from engagement.runtime.errors import UserError


@READERS.register("folders")
def read_folders(_: ReaderSettings, tree: Tree, dataset: DatasetSettings) -> Listing:
    """A video's class is the first folder in which paths differ, folders of splits aside."""
    if dataset.target != "engagement":
        raise UserError(
            f"dataset.target is {dataset.target}, but a folder per class gives each clip one "
            "label. Remove the setting."
        )
    splits: dict[str, str] = {}
    folders: dict[str, list[str]] = {video: [] for video in tree.videos}
    for video in tree.videos:
        for folder in video.split("/")[:-1]:
            if split := split_named(folder, dataset.split_names):
                splits[video] = split
            else:
                folders[video].append(folder)
    shared = commonpath(["/".join(path) for path in folders.values() if path] or [""])
    depth = shared.count("/") + 1 if shared else 0
    clips = [
        Entry(video, video, video, tidy(path[depth]), split=splits.get(video, ""))
        for video, path in folders.items()
        if len(path) > depth
    ]
    if not clips:
        raise tree.not_found(
            f"{tree.root} has no label table, and fewer than two class folders. Add a labels.csv "
            "with the columns file, label and subject, or sort the videos into a folder per class."
        )
    if dataset.format is None and not dataset.subject_pattern:
        _check_unambiguous(tree, [path[depth:] for path in folders.values()])
    return Listing("folders", clips, ["Labels are the names of folders."])


def _check_unambiguous(tree: Tree, paths: list[list[str]]) -> None:
    """Folders of people look just like folders of classes."""
    remedy = (
        "Write a labels.csv with the columns file, label and subject, or set dataset.format to "
        "folders if the outer folders are the classes."
    )
    if tree.label_texts or any(name.lower().endswith(TABLE_SUFFIXES) for name in tree.misnamed):
        raise tree.not_found(f"{tree.root} has no label table that can be read. {remedy}")
    outer_of = defaultdict(set)
    for outer, inner, *_ in (path for path in paths if len(path) > 1):
        outer_of[inner].add(outer)
    repeated = sorted(inner for inner, outers in outer_of.items() if len(outers) > 1)
    if repeated and len(outer_of) > 1:
        raise UserError(
            f"In {tree.root}, several folders hold one named {some(repeated, 3)}, so either "
            f"level could be the classes. {remedy}"
        )
