"""From an index's tables to the clips that streams read."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from engagement.datasets.clip import Clip, TableFile
from engagement.store.shards import ClipName


def clips_of(root: Path, videos: pd.DataFrame, tables: pd.DataFrame | None) -> dict[ClipName, Clip]:
    """`videos` and `tables` are as in `Index`."""
    files = defaultdict[str, dict[str, TableFile]](dict)
    for row in [] if tables is None else tables.itertuples():
        files[row.path][row.toolkit] = TableFile(path=root / row.table, sha256=row.sha256)
    return {
        ClipName(row.clip_id): Clip(
            video=root / row.path,
            sha256=row.sha256,
            interval_s=None if pd.isna(row.start_s) else (row.start_s, row.end_s),
            frame_rate=None if pd.isna(row.frame_rate) else row.frame_rate,
            tables=files[row.path],
            meant=tuple(map(float, row.box.split())) or None,
        )
        for row in videos.itertuples()
    }
