"""Drawing rows of frames as a contact sheet."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from engagement.inference.pictures import PLAIN_TEXT, save_figure

SHEET_COLUMNS = 8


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
