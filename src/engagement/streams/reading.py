"""A stream's stored features, by clip ID."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from engagement.runtime.errors import UserError
from engagement.store.shards import ClipName, ClipStore, read_description


class StoredFeatures(Mapping[str, np.ndarray]):
    """Maps each clip ID to float16 (frames, width), read on demand. Works in DataLoader workers."""

    def __init__(self, folder: Path) -> None:
        description = read_description(folder)
        self.settings: dict[str, object] = description["settings"]
        self.columns: list[str] | None = description.get("columns")
        self._store = ClipStore.open(folder)
        self._clip_ids = sorted(clip.clip_id for clip in self._store if not clip.copy)
        if "features" not in self._store[next(iter(self._store))]:
            raise UserError(f"{folder} is a stream of pixels, so it holds no features.")

    def __getitem__(self, clip_id: str) -> np.ndarray:
        return self.augmented(clip_id, "")

    def __iter__(self) -> Iterator[str]:
        return iter(self._clip_ids)

    def __len__(self) -> int:
        return len(self._clip_ids)

    def augmented(self, clip_id: str, kind: str) -> np.ndarray:
        """The features of one of a clip's augmented copies, such as "flip"."""
        return self._store[ClipName(clip_id, kind)]["features"]
