"""The dataset as `index` would find it, with a sample of its videos hashed and none decoded."""

import random
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from engagement.datasets.audit import Audit
from engagement.datasets.checks import VideoCheck
from engagement.datasets.clip import Clip
from engagement.datasets.index import Index, index_dataset
from engagement.datasets.sources.clips import clips_of
from engagement.datasets.sources.hashes import hash_content
from engagement.pipeline import paths
from engagement.pipeline.outputs import read_videos
from engagement.pipeline.params import Params
from engagement.pipeline.stages.code import AllParams
from engagement.pipeline.stages.streams import copies_of
from engagement.store.tables import as_csv
from engagement.streams.augmentation import Copy
from engagement.video.decoding.errors import VideoError

# The limits for each group of clips: new or indexed before, and with copies or without.
MOST_CLIPS, MOST_HASHING_S = 400, 2.0


@dataclass(frozen=True)
class Survey:
    index: Index
    copies: list[Copy]
    clips: dict[str, Clip]
    """The sample, by clip ID. Those of the most typical size come first."""
    weights: dict[str, float]
    """How many of the dataset's clips each of those stands for."""
    hashing_s: float
    """For the whole dataset, once."""
    has_changed: bool
    """Since the `index` stage last ran."""


def survey_dataset(params: Params, checked: AllParams, root: Path) -> Survey:
    earlier = read_videos() if paths.VIDEOS.exists() else pd.DataFrame(columns=["path", "sha256"])
    known = dict(zip(earlier.path, earlier.sha256, strict=True))
    indexed_at = paths.VIDEOS.stat().st_mtime if known else 0.0

    def is_new(path: str) -> bool:
        return (root / path).stat().st_ctime > indexed_at

    audit = Audit.model_validate_json(paths.AUDIT.read_bytes()) if paths.AUDIT.exists() else None
    damaged = {
        root / out.clip: out.detail
        for out in (audit.left_out if audit else [])
        if out.reason == "damaged" and (root / out.clip).exists() and not is_new(out.clip)
    }
    index = _index_unchecked(root, checked, known, damaged)

    def copies_with(videos: pd.DataFrame) -> list[Copy]:
        clips = index.folds.merge(index.labels).merge(videos, on="clip_id")
        return copies_of(params, clips) if index.classes else []

    copied = {copy.clip_id for copy in copies_with(index.videos)}
    path_of = dict(zip(index.videos.clip_id, index.videos.path, strict=True))
    groups = defaultdict(list)
    for clip_id, path in path_of.items():
        groups[path not in known or is_new(path), clip_id in copied].append(clip_id)
    hashes, weights, started = dict[str, str](), dict[str, float](), time.perf_counter()
    for group in groups.values():
        sample = _hash_some(root, {clip_id: path_of[clip_id] for clip_id in group}, hashes)
        weights |= dict.fromkeys(sample, len(group) / len(sample))
    hashing_s = time.perf_counter() - started

    sizes = pd.Series({path: (root / path).stat().st_size for path in set(path_of.values())})
    oddness = (sizes - sizes.mean()).abs()
    videos = index.videos.assign(sha256=index.videos.path.map(hashes).fillna(index.videos.sha256))
    clips = clips_of(root.absolute(), videos[videos.clip_id.isin(weights)], index.tables)
    tables = {paths.LABELS: index.labels, paths.FOLDS: index.folds, paths.TABLES: index.tables}
    return Survey(
        index,
        copies_with(videos),
        {n.clip_id: clips[n] for n in sorted(clips, key=lambda n: oddness[path_of[n.clip_id]])},
        weights,
        hashing_s * sizes.sum() / max(sizes[list(hashes)].sum(), 1),
        has_changed=any(known.get(path) != sha256 for path, sha256 in hashes.items())
        or any(not f.exists() or f.read_bytes() != as_csv(table) for f, table in tables.items()),
    )


def _index_unchecked(
    root: Path, checked: AllParams, known: dict[str, str], damaged: dict[Path, str]
) -> Index:
    """Every video but the `damaged` counts as healthy. A path stands for an unknown hash."""
    hashes = {root / path: sha256 for path, sha256 in known.items()}

    def assume(videos: list[Path]) -> list[VideoCheck]:
        return [VideoCheck(hashes.get(v, str(v)), 0.0, damaged.get(v, "")) for v in videos]

    while True:
        try:
            return index_dataset(root, checked.dataset, checked.splits, assume)
        except VideoError as error:  # a recording is opened, to find its intervals
            if error.path in damaged:
                raise
            damaged = damaged | {error.path: error.cause}


def _hash_some(root: Path, path_of: dict[str, str], hashes: dict[str, str]) -> list[str]:
    """Add the hashes of some random clips' sources, and return those clips: at least one."""
    sample, deadline = list[str](), time.perf_counter() + MOST_HASHING_S
    for clip_id in random.Random(0).sample(list(path_of), min(len(path_of), MOST_CLIPS)):
        if (path := path_of[clip_id]) not in hashes:
            if sample and time.perf_counter() > deadline:
                continue
            hashes[path] = hash_content(root / path, keep=True)
        sample.append(clip_id)
    return sample
