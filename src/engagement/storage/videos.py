"""Where the indexed videos are on this machine."""

from pathlib import Path

from engagement.project.params import read_param
from engagement.runtime.environment import project_folder
from engagement.storage.dataset import read_videos


def locate_videos() -> dict[str, tuple[Path, str]]:
    """Each clip's file and SHA-256, by clip ID.

    The root is no param of the stages that call this: the hashes say what the videos are, so
    moving them changes nothing.
    """
    root = Path(read_param("dataset.root", str))
    # A queued experiment's copy of the project lacks the ignored link to the dataset.
    root = root.absolute() if root.exists() else project_folder() / root
    return {row.clip_id: (root / row.path, row.sha256) for row in read_videos().itertuples()}
