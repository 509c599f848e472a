"""Drawing a recording's predictions over time."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from engagement.models.saved import SavedModel
from engagement.recordings.files import printable_path
from engagement.recordings.pictures import PLAIN_TEXT, demo_notice, save_figure

SHORTEST_S = 0.1  # a video of one frame has no length


def save_timeline(path: Path, video: Path, windows: pd.DataFrame, model: SavedModel) -> None:
    """The answer and the face rate of each window of one video."""
    centres = ((windows.start_s + windows.end_s) / 2).to_numpy()
    # Where windows overlap, each is drawn up to the midpoint between it and its neighbour.
    midpoints = (centres[1:] + centres[:-1]) / 2
    lefts = np.maximum(windows.start_s, np.r_[0, midpoints])
    widths = np.minimum(windows.end_s, np.r_[midpoints, np.inf]) - lefts
    windows = windows.assign(left=lefts, width=np.maximum(widths, SHORTEST_S * (len(windows) == 1)))
    with mpl.rc_context(PLAIN_TEXT):
        figure = Figure((11, 6), layout="constrained")
        figure.suptitle(printable_path(video.name) + demo_notice(model.trained_on.synthetic))
        heights = [3, 3, 1] if model.classes else [6, 1]
        top, *middle, faces = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        if model.classes:
            _draw_classes(top, middle[0], windows, model)
        else:
            ends = np.column_stack([windows.left, windows.left + windows.width]).ravel()
            top.plot(ends, windows.score.repeat(2))
            # At least two deviations of the training scores either way, so that videos compare.
            top.update_datalim([(0, model.members[0].calibrate(z)) for z in (-2, 2)])
            top.set(ylabel=f"Score: {model.target}")
        if len(empty := windows[windows["label" if model.classes else "score"].isna()]):
            shade = {"color": "0.9", "label": "No face", "transform": top.get_xaxis_transform()}
            top.broken_barh(empty[["left", "width"]].to_numpy(), (0, 1), **shade)
            top.legend(loc="upper left", bbox_to_anchor=(1, 1))
        faces.bar(windows.left, windows.face_rate, windows.width, align="edge", color="grey")
        faces.set(ylabel="Face rate", ylim=(0, 1), xlabel="Seconds")
        faces.set_xlim(0, max(windows.end_s.max(), SHORTEST_S))
        save_figure(figure, path, video)


def _draw_classes(labels: Axes, shares: Axes, windows: pd.DataFrame, model: SavedModel) -> None:
    count = len(model.classes)
    palette = mpl.colormaps["viridis" if model.ordered else "tab10" if count <= 10 else "turbo"]
    is_gradient = model.ordered or count > 10
    colours = palette(np.linspace(0, 0.95, count) if is_gradient else np.arange(count))
    stacked = np.zeros(len(windows))
    for level, (name, colour) in enumerate(zip(model.classes, colours, strict=True)):
        chosen = windows[windows.label == name]
        labels.barh(level, chosen.width, 0.7, chosen.left, color=colour)
        share = windows[f"p_{name}"].fillna(0).to_numpy()
        shares.bar(windows.left, share, windows.width, stacked, align="edge", color=colour)
        stacked = stacked + share
    keys = [Patch(color=colour) for colour in colours]
    shares.legend(keys[::-1], model.classes[::-1], loc="upper left", bbox_to_anchor=(1, 1))
    labels.set_yticks(range(count), model.classes)
    labels.set(ylabel="Label", ylim=(-0.6, count - 0.4))
    shares.set(ylabel="Probability", ylim=(0, 1))
