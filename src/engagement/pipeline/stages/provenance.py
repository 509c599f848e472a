"""What the train stage records of its run, for the methods paragraph and for `evaluate`."""

import sys
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from engagement.models.marks import mark_clips
from engagement.models.saved import Member
from engagement.pipeline import paths
from engagement.pipeline.outputs import read_facts, read_videos
from engagement.runtime.devices import describe_devices, devices
from engagement.store.cache import as_text
from engagement.store.shards import open_hdf5, read_description
from engagement.training.examples import Fold

PACKAGES = ("engagement", "torch", "scikit-learn", "timm")


def provenance(folds: list[Fold], streams: Iterable[str], members: list[Member]) -> dict[str, Any]:
    """The last fields of `TrainedOn`."""
    # Validation clips choose the epoch and the temperature, so they are no fair test either.
    clips = {clip for fold in folds for clip in (fold.train + fold.validation).clips}
    videos = read_videos()
    used = videos[videos.clip_id.isin({clip.clip_id for clip in clips})]
    return {
        "subset": read_facts().subset,
        "copies": sum(bool(clip.copy) for clip in clips),
        "versions": running_versions(),
        "device": running_device(),
        "features_made_on": sorted({own for stream in streams for own in _made_on(stream)}),
        "marks": mark_clips(used, members[0].sha256),
    }


def running_versions() -> dict[str, str]:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {name: version(name) for name in PACKAGES} | {"Python": python}


def running_device() -> str:
    """The one that networks run on."""
    return describe_devices(devices()[:1], "").removesuffix(", ")


def _made_on(stream: str) -> set[str]:
    """Reads that one dataset of each shard, and none of the features beside it."""
    folder, found = paths.FEATURES / stream, set()
    for name in read_description(folder)["shards"]:
        with open_hdf5(folder / name) as shard:
            found |= set(map(as_text, shard["made_on"][:] if "made_on" in shard else []))
    return found
