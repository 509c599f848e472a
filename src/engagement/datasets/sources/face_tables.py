"""The CSV files in which OpenFace and py-feat describe a face, frame by frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from engagement.datasets.names import some
from engagement.runtime.errors import UserError

Toolkit = Literal["openface", "pyfeat"]

_SHARED_UNITS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26)
# The head's position is left out, since it tells where the camera stood.
DEFAULT_COLUMNS: dict[Toolkit, tuple[str, ...]] = {
    "openface": (
        *(f"pose_R{axis}" for axis in "xyz"),
        *(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"),
        *(f"AU{unit:02}_r" for unit in (*_SHARED_UNITS, 45)),
    ),
    "pyfeat": (
        *("Pitch", "Roll", "Yaw"),
        *(f"AU{unit:02}" for unit in sorted((*_SHARED_UNITS, 11, 24, 28, 43))),
    ),
}
_OWN_COLUMNS: dict[Toolkit, tuple[str, ...]] = {
    "openface": ("frame", "timestamp", "confidence", "success"),
    "pyfeat": ("frame", "FaceRectX", "FaceScore"),
}
# py-feat's second detector renamed its emotions. Either name finds the column.
_OLD_EMOTIONS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
_NEW_EMOTIONS = ("Anger", "Disgust", "Fear", "Happy", "Sad", "Surprise", "Neutral")
_OTHER_NAME = dict(zip(_OLD_EMOTIONS + _NEW_EMOTIONS, _NEW_EMOTIONS + _OLD_EMOTIONS, strict=True))
_HEADER_CHARACTERS = 2**17
_HIGHEST_FPS = 300  # OpenFace counts a millisecond a frame when it does not know the rate.


@dataclass(frozen=True)
class FaceTable:
    frames: np.ndarray  # int, from 0, increasing, maybe with gaps
    times_s: np.ndarray | None  # None where the file has no trustworthy times
    values: np.ndarray  # float32 (rows, columns), all NaN in a row without a face


def toolkit_of(path: Path) -> Toolkit | None:
    """Which toolkit wrote the file, judged by its header. None for any other file."""
    try:
        header = set(_header(path)) if path.suffix.lower() == ".csv" else set()
    except OSError:
        return None
    return next((toolkit for toolkit, own in _OWN_COLUMNS.items() if header >= set(own)), None)


def read_face_table(path: Path, columns: Sequence[str]) -> FaceTable:
    """One row for each frame in the file, which must show one person."""
    toolkit = toolkit_of(path)
    if toolkit is None:
        raise UserError(f"{path} is no readable CSV of OpenFace or py-feat. Export it again.")
    header = _header(path)
    names = [name if name in header else _OTHER_NAME.get(name, name) for name in columns]
    if missing := [asked for asked, name in zip(columns, names, strict=True) if name not in header]:
        raise UserError(
            f"{path} has no column {some(missing)}. Export it again with those measures, or "
            "choose other columns."
        )
    table = _read_numbers(path, header, [*_OWN_COLUMNS[toolkit], *names])
    found = table["success" if toolkit == "openface" else "FaceScore"] > 0
    measured = np.isfinite(table[names])
    if found.any() and (
        empty := [name for name in names if not measured[found][name].any(axis=None)]
    ):
        raise UserError(
            f"{path} has no values in {some(empty)}. Export it again with those measures, or "
            "choose other columns."
        )
    frames = table["frame"] - (toolkit == "openface")
    if not ((frames >= 0) & (frames % 1 == 0)).all():
        raise UserError(f"{path}: a frame's number is missing or impossible. Export it again.")
    # Neither toolkit keeps a face's identity from frame to frame, so none can be followed.
    if (crowded := table["frame"][found].duplicated()).any():
        raise UserError(
            f"{path}: frame {table['frame'][crowded.idxmax()]:.0f} has several faces. Keep only "
            "one person's rows, or crop the video to one person and export it again."
        )
    rows = np.lexsort((~found, frames))
    rows = rows[~frames.iloc[rows].duplicated().to_numpy()]
    values = np.where((found & measured.all(axis=1)).to_numpy()[:, None], table[names], np.nan)
    numbers = frames.to_numpy(np.int64)[rows]
    # py-feat's approx_time is cut to whole seconds.
    times = table["timestamp"].to_numpy()[rows] if toolkit == "openface" else None
    if times is not None and not (
        len(times) > 1
        and (np.diff(times) > 0).all()
        and np.ptp(numbers) < _HIGHEST_FPS * np.ptp(times)
    ):
        times = None
    return FaceTable(numbers, times, values[rows].astype(np.float32))


def _header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return [name.strip().strip('"') for name in file.readline(_HEADER_CHARACTERS).split(",")]


def _read_numbers(path: Path, header: list[str], names: list[str]) -> pd.DataFrame:
    try:
        table = pd.read_csv(
            path,
            usecols=lambda name: name.strip() in {*names, "input"},
            skipinitialspace=True,
            index_col=False,
            na_values=["-nan(ind)", "nan(ind)"],  # OpenFace writes these on Windows.
            low_memory=False,
        ).rename(columns=str.strip)
        numbers = table[list(dict.fromkeys(names))].astype(float)
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Export it again.") from error
    if table.empty:
        raise UserError(f"{path} has no rows. Export it again.")
    if "input" in header:
        # A sequence of pictures has an input for each frame.
        frames = table.groupby("input")["frame"].nunique()
        if len(frames) > 1 and frames.max() > 1:
            raise UserError(
                f"{path} describes several videos ({some(list(map(str, frames.index)))}). "
                "Export a file for each."
            )
    return numbers
