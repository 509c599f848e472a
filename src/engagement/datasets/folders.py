"""The reader for a folder per class, with or without a folder per split."""

from posixpath import commonpath

from engagement.datasets.listing import Clip, Listing
from engagement.datasets.names import split_named, tidy
from engagement.datasets.settings import DatasetSettings
from engagement.datasets.tree import Tree
from engagement.runtime.errors import UserError


def read_folders(tree: Tree, dataset: DatasetSettings) -> Listing:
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
        Clip(video, video, video, tidy(path[depth]), split=splits.get(video, ""))
        for video, path in folders.items()
        if len(path) > depth
    ]
    if not clips:
        raise UserError(
            f"{tree.root} has no label table, and fewer than two class folders. Add a labels.csv "
            "with the columns file, label and subject, or sort the videos into a folder per class."
        )
    return Listing("folders", clips, ["Labels are the names of folders."])
