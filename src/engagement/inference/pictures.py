"""Naming and saving the pictures that commands draw."""

import io
import warnings
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from engagement.inference.outputs import candidate_files, may_replace, video_mark
from engagement.runtime.files import make_private_folder, write_atomically
from engagement.training.saved import SavedModel

# Names of files and classes are text, even with a $ in them.
PLAIN_TEXT: Any = {"text.parse_math": False}


def picture_file(folder: Path, video: Path, ending: str = "") -> Path:
    """A name that is free, or that holds this video's earlier picture."""
    names = candidate_files(folder, video.stem + ending, ".png")
    return next(file for file in names if may_replace(file, video_mark(video)))


def demo_notice(*models: SavedModel) -> str:
    synthetic = any(model.trained_on.synthetic for model in models)
    return "\nTrained on the synthetic demo: this says nothing about real people" * synthetic


def save_figure(figure: Figure, path: Path, video: Path) -> None:
    picture = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # glyphs that a font lacks
        figure.savefig(picture, format="png", dpi=100, metadata={"Source": video_mark(video)})
    make_private_folder(path.parent, "*.png")
    write_atomically(path, picture.getvalue())
