"""A clip: what gets one label."""

from pathlib import Path

from pydantic import BaseModel, Field

from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file
from engagement.video.footage import Footage


class Clip(BaseModel, frozen=True):
    """Its content identifies it, so moving, renaming or relabelling it recomputes nothing."""

    video: Path = Field(exclude=True)
    sha256: str

    def open(self) -> Footage:
        return Footage(self.video)

    def check_unchanged(self) -> None:
        if not self.video.is_file():
            raise UserError(
                f"{self.video} is missing, and this step needs the videos. Link the dataset there, "
                "on every worker. Without videos, `engagement retrain` trains on pulled features."
            )
        if hash_file(self.video) != self.sha256:
            raise UserError(
                f"{self.video} has changed since it was listed. Run the command again. DVC "
                "overlooks a change that keeps a file's size and time, so if this message returns, "
                "run `dvc repro --force --single-item index` first."
            )
