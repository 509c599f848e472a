"""Finding out what a dataset's clips are and which reader lists them."""

from pathlib import Path

from engagement.datasets.listing import READERS, Listing
from engagement.datasets.names import some
from engagement.datasets.readers.daisee import looks_like_daisee
from engagement.datasets.readers.table import find_tables
from engagement.datasets.settings import DatasetSettings
from engagement.datasets.tree import VIDEO_SUFFIXES, Kind, Tree, scan_tree
from engagement.runtime.errors import UserError


def read_dataset(root: Path, dataset: DatasetSettings) -> tuple[Tree, Listing]:
    """Without a setting, clips are the videos or, if there are none, what the labels name."""
    tree = scan_tree(root, "videos" if dataset.clips == "auto" else dataset.clips)
    if tree.videos or dataset.clips != "auto":
        return tree, _read(tree, dataset)
    kinds: list[Kind] = ["stills", "frames"] if tree.has_pictures else []
    kinds += ["tables"] if tree.face_tables else []
    fitting: list[tuple[Tree, Listing]] = []
    unfitting: list[tuple[Tree, Listing]] = []
    errors = []
    for other in (scan_tree(root, kind) for kind in kinds or [tree.kind]):
        try:
            listing = _read(other, dataset)
        except UserError as error:
            errors.append(error)
            continue
        fits = sum(bool(clip.path) for clip in listing.clips) > len(listing.clips) / 2
        (fitting if fits else unfitting).append((other, listing))
    found = {other.kind: listing.format for other, listing in fitting}
    if found.get("frames") == "folders" or {"stills", "frames"} <= found.keys():
        raise UserError(
            f"In {root}, a clip could be one picture or a folder of them. Set dataset.clips to "
            "stills or to frames."
        )
    if errors and not fitting:
        raise errors[0]
    return (fitting or unfitting)[0]


def _read(tree: Tree, dataset: DatasetSettings) -> Listing:
    if not tree.videos:
        wanted = f"video ({' '.join(VIDEO_SUFFIXES)})" if tree.kind == "videos" else tree.kind
        raise tree.not_found(
            f"{tree.root} holds no {wanted}. Unpack the dataset there, or correct dataset.root."
        )
    reader = dataset.format
    if reader is None and not dataset.describes_table and looks_like_daisee(tree):
        reader = READERS.parse("daisee")
    elif reader is None:
        has_table = dataset.describes_table or find_tables(tree, dataset) or tree.annotations
        reader = READERS.parse("table" if has_table else "folders")
    listing: Listing = READERS.build(reader, tree, dataset)
    given = {name for clip in listing.clips for name in clip.others}
    if absent := [name for name in dataset.other_targets if name not in given]:
        raise UserError(
            f"dataset.other_targets names {some(absent)}, but {tree.root} has no such labels. "
            "Add a column for each to the label table, or correct the setting."
        )
    return listing
