"""Drawing timelines and contact sheets."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from engagement.inference.outputs import candidate_files, may_replace, video_mark
from engagement.runtime.files import make_private_folder, write_atomically
from engagement.training.saved import SavedModel

SHEET_COLUMNS = 8
# Names of files and classes are text, even with a $ in them.
PLAIN_TEXT: Any = {"text.parse_math": False}


def picture_file(folder: Path, video: Path, ending: str = "") -> Path:
    """A name that is free, or that holds this video's earlier picture."""
    names = candidate_files(folder, video.stem + ending, ".png")
    return next(file for file in names if may_replace(file, video_mark(video)))


def shown_frames(count: int) -> np.ndarray:
    """Which of a clip's frames a sheet has room for."""
    return np.unique(np.linspace(0, count - 1, SHEET_COLUMNS).round().astype(int))


def demo_notice(*models: SavedModel) -> str:
    synthetic = any(model.trained_on.synthetic for model in models)
    return "\nTrained on the synthetic demo: this says nothing about real people" * synthetic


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
        _save(figure, path, video)


def save_timeline(path: Path, video: Path, windows: pd.DataFrame, model: SavedModel) -> None:
    """The label, the class probabilities and the face rate of each window of one video."""
    centres = ((windows.start_s + windows.end_s) / 2).to_numpy()
    # Where windows overlap, each is drawn up to the midpoint between it and its neighbour.
    midpoints = (centres[1:] + centres[:-1]) / 2
    lefts = np.maximum(windows.start_s, np.r_[0, midpoints])
    widths = np.minimum(windows.end_s, np.r_[midpoints, np.inf]) - lefts
    count = len(model.classes)
    palette = mpl.colormaps["viridis" if model.ordered else "tab10" if count <= 10 else "turbo"]
    is_gradient = model.ordered or count > 10
    colours = palette(np.linspace(0, 0.95, count) if is_gradient else np.arange(count))
    with mpl.rc_context(PLAIN_TEXT):
        figure = Figure((11, 6), layout="constrained")
        figure.suptitle(video.name + demo_notice(model))
        labels, shares, faces = figure.subplots(3, sharex=True, height_ratios=[3, 3, 1])
        stacked = np.zeros(len(windows))
        for level, (name, colour) in enumerate(zip(model.classes, colours, strict=True)):
            chosen = (windows.label == name).to_numpy()
            labels.barh(level, widths[chosen], 0.7, lefts[chosen], color=colour)
            share = windows[f"p_{name}"].fillna(0).to_numpy()
            shares.bar(lefts, share, widths, stacked, align="edge", color=colour)
            stacked = stacked + share
        keys = [Patch(color=colour) for colour in colours]
        shares.legend(keys[::-1], model.classes[::-1], loc="upper left", bbox_to_anchor=(1, 1))
        if windows.label.isna().all():
            labels.text(0.5, 0.5, "No face was found", ha="center", transform=labels.transAxes)
        faces.bar(lefts, windows.face_rate, widths, align="edge", color="grey")
        labels.set_yticks(range(count), model.classes)
        labels.set(ylabel="Label (none without a face)", ylim=(-0.6, count - 0.4))
        shares.set(ylabel="Probability", ylim=(0, 1))
        faces.set(ylabel="Face rate", ylim=(0, 1), xlabel="Seconds")
        faces.set_xlim(0, max(windows.end_s.max(), 0.1))
        _save(figure, path, video)


def _save(figure: Figure, path: Path, video: Path) -> None:
    picture = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # glyphs that a font lacks
        figure.savefig(picture, format="png", dpi=100, metadata={"Source": video_mark(video)})
    make_private_folder(path.parent, "*.png")
    write_atomically(path, picture.getvalue())
