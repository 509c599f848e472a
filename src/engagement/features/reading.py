"""Opening a stream's stored features by clip ID."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from engagement.features.settings import StreamRecord
from engagement.project import paths
from engagement.runtime.environment import project_folder
from engagement.runtime.errors import UserError
from engagement.storage.store import Clip, ClipStore, read_description


class FeatureStream(Mapping[str, np.ndarray]):
    """Maps each clip ID to float16 (frames, width), read on demand. Works in DataLoader workers."""

    def __init__(self, folder: Path) -> None:
        self.settings = StreamRecord(**read_description(folder)["settings"])
        if not self.settings.backbone:
            raise UserError(f"{folder} has no backbone, so it holds no features.")
        self._store = ClipStore.open(folder)
        self._clip_ids = sorted(clip.clip_id for clip in self._store if not clip.copy)

    def __getitem__(self, clip_id: str) -> np.ndarray:
        return self._store[Clip(clip_id)]["features"]

    def __iter__(self) -> Iterator[str]:
        return iter(self._clip_ids)

    def __len__(self) -> int:
        return len(self._clip_ids)

    def augmented(self, clip_id: str, kind: str) -> np.ndarray:
        """The features of one of a clip's augmented copies, such as "flip"."""
        return self._store[Clip(clip_id, kind)]["features"]


def open_stream(name: str, project: str | Path | None = None) -> FeatureStream:
    """The features that `dvc repro` built, or `dvc pull` fetched, for a stream in params.yaml."""
    folder = (Path(project) if project else project_folder()) / paths.FEATURES
    built = sorted(path.name for path in folder.glob("[a-z]*"))
    if name not in built:
        raise UserError(
            f"{folder} has no stream {name}; it has {', '.join(built) or 'none'}. Check the name "
            "and `project`, or run `dvc repro` or `dvc pull`."
        )
    return FeatureStream(folder / name)
