"""Naming and saving the pictures that commands draw, and laying frames out as a contact sheet."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from engagement.recordings.files import candidate_files, may_replace, video_mark
from engagement.runtime.files import make_private_folder, write_atomically

# Names of files and classes are text, even with a $ in them.
PLAIN_TEXT: Any = {"text.parse_math": False}
SHEET_COLUMNS = 8


def picture_file(folder: Path, video: Path, ending: str = "") -> Path:
    """A name that is free, or that holds this video's earlier picture."""
    names = candidate_files(folder, video.stem + ending, ".png")
    return next(file for file in names if may_replace(file, video_mark(video)))


def demo_notice(synthetic: bool) -> str:
    return "\nTrained on the synthetic demo: this says nothing about real people" * synthetic


def save_figure(figure: Figure, path: Path, video: Path) -> None:
    picture = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # glyphs that a font lacks
        figure.savefig(picture, format="png", dpi=100, metadata={"Source": video_mark(video)})
    make_private_folder(path.parent, "*.png")
    write_atomically(path, picture.getvalue())


def shown_frames(count: int) -> np.ndarray:
    """Which of a clip's frames a sheet has room for."""
    return np.unique(np.linspace(0, count - 1, SHEET_COLUMNS).round().astype(int))


def save_sheet(
    path: Path, video: Path, title: str, rows: Mapping[str, Sequence[np.ndarray]]
) -> None:
    """A labelled row of uint8 RGB pictures for each entry."""
    columns = max(map(len, rows.values()))
    heights = [min(row[0].shape[0] / row[0].shape[1], 1.5) for row in rows.values()]
    with mpl.rc_context(PLAIN_TEXT):
        figure = Figure((1.7 * columns + 1.8, 1.75 * sum(heights) + 0.7), layout="constrained")
        figure.suptitle(title)
        grid = figure.subplots(len(rows), columns, squeeze=False, height_ratios=heights)
        for axes, (label, pictures) in zip(grid, rows.items(), strict=True):
            for axis in axes:
                axis.set(xticks=[], yticks=[], frame_on=False)
            for axis, picture in zip(axes, pictures, strict=False):
                axis.imshow(picture)
            axes[0].set_ylabel(label, rotation=0, ha="right", va="center")
        save_figure(figure, path, video)
