"""Saving the pictures that commands draw, and laying frames out as a contact sheet."""

import io
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from engagement.datasets.lettering import Lettering
from engagement.recordings.files import video_mark
from engagement.runtime.files import make_private_folder, write_atomically

if TYPE_CHECKING:  # `inspect` needs no torch
    from engagement.models.saved import SavedModel

SHEET_COLUMNS = 8


def plain_text(*names: str) -> AbstractContextManager[None]:
    """Within it, names of files and classes are text, even with a $, in a font that has them."""
    return mpl.rc_context({"text.parse_math": False, "font.family": Lettering(names).families})


def class_colours(model: SavedModel) -> np.ndarray:
    """(classes, 4): red, green, blue and opacity, from 0 to 1."""
    count = len(model.classes)
    palette = mpl.colormaps["viridis" if model.ordered else "tab10" if count <= 10 else "turbo"]
    is_gradient = model.ordered or count > 10
    return np.asarray(palette(np.linspace(0, 0.95, count) if is_gradient else np.arange(count)))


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
    path: Path,
    video: Path,
    title: str,
    rows: Mapping[str, Sequence[np.ndarray]],
    *,
    wide: Collection[str] = (),
) -> None:
    """A labelled row of uint8 RGB pictures for each entry."""
    columns = max(map(len, rows.values()))
    # A row of few frames, as of a whole class, spreads them over the sheet's width.
    spans = [columns // len(row) if label in wide else 1 for label, row in rows.items()]
    shapes = [min(row[0].shape[0] / row[0].shape[1], 1.5) for row in rows.values()]
    heights = np.multiply(shapes, spans)
    with plain_text(title, *rows):
        figure = Figure((1.7 * columns + 1.8, 1.75 * sum(heights) + 0.7), layout="constrained")
        figure.suptitle(title)
        grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
        for row, ((label, pictures), span) in enumerate(zip(rows.items(), spans, strict=True)):
            for column, picture in enumerate(pictures):
                axes = figure.add_subplot(grid[row, column * span : (column + 1) * span])
                axes.set(xticks=[], yticks=[], frame_on=False)
                axes.imshow(picture)
                if not column:
                    axes.set_ylabel(label, rotation=0, ha="right", va="center")
        save_figure(figure, path, video)
