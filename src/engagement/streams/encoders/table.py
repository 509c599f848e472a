"""Measurements that OpenFace or py-feat has made already, read from their CSV files."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from engagement.datasets.sources.face_tables import DEFAULT_COLUMNS, FaceTable, Toolkit
from engagement.datasets.sources.table_footage import TableFootage, read_table_once
from engagement.runtime.errors import UserError
from engagement.streams.stream import ENCODERS, Encoder, EncoderSettings, View
from engagement.video.footage import Footage

# Decoders differ by a few frames in how many they find.
SLACK_FRAMES, SLACK_S = 3, 1.0
# A row stands for no more than this, however sparse the table is.
LONGEST_ROW_S = 1.0


class TableSettings(EncoderSettings):
    has_gaps: ClassVar = True

    toolkit: Toolkit = "openface"
    measures: list[str] | None = Field(None, min_length=1)
    """The table's columns to read. By default they are head pose, gaze and action units."""

    @property
    def columns(self) -> list[str]:
        return ["found", *(self.measures or DEFAULT_COLUMNS[self.toolkit])]

    @property
    def reads_table(self) -> str:
        return self.toolkit


@ENCODERS.register("table", TableSettings)
class TableEncoder(Encoder):
    settings: TableSettings

    def encode(self, view: View) -> np.ndarray:
        footage, toolkit = view.footage, self.settings.toolkit
        if toolkit not in footage.tables:
            raise UserError(
                f"{footage.video} has no table of {toolkit}. Put {footage.video.stem}.csv beside "
                "it, or correct the stream's encoder.toolkit."
            )
        table = read_table_once(footage.tables[toolkit], tuple(self.settings.columns[1:]))
        rows_s = _row_times_s(table, footage)
        if rows_s is None:
            raise UserError(
                f"{footage.tables[toolkit]} runs on past the end of {footage.video}, so it "
                "describes another recording. Export it again from this one."
            )
        return values_at(footage.whole_times_s(view.times_s), rows_s, table.values)


def values_at(times_s: np.ndarray, rows_s: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(times, 1 + columns): whether a face was found, and then the nearest row, or else NaN."""
    nearest = np.searchsorted((rows_s[1:] + rows_s[:-1]) / 2, times_s)
    # A toolkit may measure every nth frame. Any longer gap is time without a face.
    step_s = min(np.median(np.diff(rows_s)), LONGEST_ROW_S) if len(rows_s) > 1 else 0
    is_near = abs(rows_s[nearest] - times_s) <= 0.75 * step_s + 1e-3
    found = is_near & ~np.isnan(values[nearest]).any(axis=1)
    return np.column_stack([found, np.where(found[:, None], values[nearest], np.nan)])


def _row_times_s(table: FaceTable, footage: Footage) -> np.ndarray | None:
    """Each row's time in the recording, or None if the table is longer than that."""
    times_s = footage.whole.times_s
    surplus = table.frames[-1] + 1 - len(times_s)
    # OpenFace's times assume a constant rate, so frame numbers are better wherever they fit.
    if table.times_s is None or abs(surplus) <= SLACK_FRAMES or isinstance(footage, TableFootage):
        return times_s.take(table.frames, mode="clip") if surplus <= SLACK_FRAMES else None
    return table.times_s if table.times_s[-1] <= times_s[-1] + SLACK_S else None
