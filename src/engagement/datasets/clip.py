"""A clip: what gets one label."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from engagement.datasets.sources.face_tables import toolkit_of
from engagement.datasets.sources.hashes import hash_content
from engagement.datasets.sources.table_footage import TableFootage
from engagement.runtime.errors import UserError
from engagement.video.footage import Footage


class TableFile(BaseModel, frozen=True):
    """A CSV file of OpenFace or py-feat."""

    path: Path = Field(exclude=True)
    sha256: str


def _is_unset(value: object) -> bool:
    return not value


class Clip(BaseModel, frozen=True):
    """Its content identifies it, so moving, renaming or relabelling it recomputes nothing."""

    video: Path = Field(exclude=True)
    """A video, a folder of frames, a still, or a toolkit's table."""
    sha256: str
    # These are as in `Footage`. While they are unset, they are no part of a key.
    interval_s: tuple[float, float] | None = Field(None, exclude_if=_is_unset)
    frame_rate: float | None = Field(None, exclude_if=_is_unset)
    tables: dict[str, TableFile] = Field(default_factory=dict, exclude_if=_is_unset)
    meant: tuple[float, ...] | None = Field(None, exclude=True)
    """A box around the person whom the label is about. Only the choice of person reads it."""

    @classmethod
    def of(cls, video: Path) -> Self:
        """All of a source outside a dataset, with the table of the same name beside it, if any."""
        tables = {
            toolkit: TableFile(path=path.absolute(), sha256=hash_content(path))
            for toolkit, path in _table_beside(video).items()
        }
        return cls(video=video.absolute(), sha256=hash_content(video), tables=tables)

    def with_table(self, toolkit: str | None) -> Self:
        """Without the other toolkits' tables, whose edits must not recompute this work."""
        kept = {name: table for name, table in self.tables.items() if name == toolkit}
        return self.model_copy(update={"tables": kept})

    def open(self) -> Footage:
        footage = open_footage(self.video, self.interval_s, self.frame_rate)
        footage.tables = {toolkit: table.path for toolkit, table in self.tables.items()}
        return footage

    def check_unchanged(self) -> None:
        tables = {table.path: table.sha256 for table in self.tables.values()}
        for path, sha256 in [(self.video, self.sha256), *tables.items()]:
            if not path.exists():
                raise UserError(
                    f"{path} is missing, and this step needs the videos. Link the dataset there, "
                    "on every worker. Without videos, `engagement retrain` trains on pulled "
                    "features."
                )
            if hash_content(path) != sha256:
                raise UserError(
                    f"{path} has changed since it was listed. Run the command again. DVC "
                    "overlooks a change that keeps a file's size and time, so if this message "
                    "returns, run `dvc repro --force --single-item index` first."
                )


def open_footage(
    source: Path, interval_s: tuple[float, float] | None = None, frame_rate: float | None = None
) -> Footage:
    """Any source that a clip can have, with the table of the same name beside it, if any."""
    kind = TableFootage if toolkit_of(source) else Footage
    return kind(source, interval_s=interval_s, frame_rate=frame_rate, tables=_table_beside(source))


def _table_beside(source: Path) -> dict[str, Path]:
    table = source if toolkit_of(source) else source.parent / f"{source.stem}.csv"
    return {toolkit: table} if (toolkit := toolkit_of(table)) else {}
