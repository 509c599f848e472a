"""Drawing a recording's predictions over time: a row for each person, and one for the class."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, MultipleLocator

from engagement.models.saved import SavedModel
from engagement.recordings.files import printable_path
from engagement.recordings.pictures import class_colours, demo_notice, plain_text, save_figure
from engagement.recordings.summaries import CLASS, answer_columns, class_mean, summarise

SHORTEST_S = 0.1  # a video of one frame has no length
COLUMNS = 800
MAX_ROWS = 50
# With more windows than this, each is too thin to see, and their noise hides the trend.
MAX_UNSMOOTHED, SMOOTHED_SPANS = 120, 60
TICK_STEPS_S = 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200
NO_FACE = {"facecolor": "0.93"}
STILL = {"facecolor": "white", "edgecolor": "0.6", "hatch": "////", "linewidth": 0}


def save_timeline(
    path: Path,
    video: Path,
    windows: pd.DataFrame,
    model: SavedModel,
    thumbnails: Mapping[int, np.ndarray],
) -> None:
    """`windows` are one video's. `thumbnails` has a uint8 RGB picture for each person's number."""
    summary = summarise(windows, model).set_index("person")
    people = summary.drop(index=CLASS, errors="ignore")
    shown = sorted(people.present.nlargest(MAX_ROWS).index)
    painter, has_class = _Painter(windows, model), CLASS in summary.index
    heights = [1.3, 0.55] * has_class + [max(2.6 / len(shown), 0.55)] * len(shown)
    lines = [printable_path(video.name) + demo_notice(model.trained_on.synthetic)]
    if painter.smoothing_s:
        lines.append(f"Smoothed over {painter.smoothing_s:.0f} seconds")
    if len(people) > MAX_ROWS:
        lines.append(f"The {MAX_ROWS} people seen most, of {len(people)}")
    title = "\n".join(lines)
    with plain_text(title, *model.classes):
        figure = Figure((12, sum(heights) + 1.7), layout="constrained")
        figure.suptitle(title)
        grid = figure.subplots(
            len(heights),
            3,
            sharex="col",
            squeeze=False,
            height_ratios=heights,
            width_ratios=[1, 17, 3.6],
        )
        for margin in (*grid[:, 0], *grid[:, 2]):
            margin.set_axis_off()
        if has_class:
            together = class_mean(windows, model)
            painter.answers(grid[0, 1], together, with_scale=True)
            painter.headcount(grid[1, 1], together)
            _write(grid[0, 0], "Class\nmean", bold=True)
            _write(grid[1, 0], "People\npresent")
            _write(grid[0, 2], _in_words(summary.loc[CLASS], model))
        for (portrait, strip, words), number in zip(grid[-len(shown) :], shown, strict=True):
            painter.answers(strip, windows[windows.person == number], with_scale=len(shown) < 4)
            if number in thumbnails:
                portrait.imshow(thumbnails[number])
            _write(words, _in_words(summary.loc[number], model))
        painter.time_axis(grid[-1, 1])
        figure.legend(*painter.keys(), loc="outside lower center", ncols=6, frameon=False)
        save_figure(figure, path, video)


class _Painter:
    """Lays windows on even columns, each of which shows the window whose middle is nearest."""

    def __init__(self, windows: pd.DataFrame, model: SavedModel) -> None:
        self._model, self._end_s = model, max(float(windows.end_s.max()), SHORTEST_S)
        self._edges_s = np.linspace(0, self._end_s, COLUMNS + 1)
        starts_s, ends_s = np.unique(windows[["start_s", "end_s"]], axis=0).T
        times_s, middles_s = (self._edges_s[1:] + self._edges_s[:-1]) / 2, (starts_s + ends_s) / 2
        nearest = np.searchsorted((middles_s[1:] + middles_s[:-1]) / 2, times_s)
        is_covered = abs(times_s - middles_s[nearest]) <= max(
            (ends_s - starts_s).max() / 2, SHORTEST_S
        )
        self._starts_s, self._nearest = starts_s, np.where(is_covered, nearest, -1)
        self._smoothed = (
            len(starts_s) // SMOOTHED_SPANS | 1 if len(starts_s) > MAX_UNSMOOTHED else 1
        )
        self.smoothing_s = self._end_s * self._smoothed / len(starts_s) * (self._smoothed > 1)
        # At least two deviations of the training scores either way, so that videos compare.
        scores = [model.members[0].calibrate(z) for z in (-2, 2)] + list(windows.get("score", []))
        self._limits = (0, 1) if model.classes else (np.nanmin(scores), np.nanmax(scores))

    def answers(self, axes: Axes, rows: pd.DataFrame, *, with_scale: bool) -> None:
        rows = rows.set_index("start_s").reindex(self._starts_s).reset_index(drop=True)
        values = rows[answer_columns(self._model)]
        values = values.rolling(self._smoothed, 1, center=True).mean().where(values.notna())
        columns = values.reindex(self._nearest).to_numpy().T
        axes.set(ylim=self._limits, **NO_FACE)
        if self._model.classes:
            tops = np.nan_to_num(columns).cumsum(axis=0)
            for top, colour in zip(tops[::-1], class_colours(self._model)[::-1], strict=True):
                axes.stairs(top, self._edges_s, fill=True, color=colour, antialiased=False)
        else:
            self._shade(axes, ~np.isnan(columns[0]), facecolor="white")
            axes.stairs(columns[0], self._edges_s, baseline=None, linewidth=1.5)
        if "status" in rows:
            self._shade(axes, (rows.status.reindex(self._nearest) == "still").to_numpy(), **STILL)
        if with_scale:
            axes.set_ylabel(
                "Probability" if self._model.classes else f"Score: {self._model.target}"
            )
        else:
            axes.set_yticks([])

    def headcount(self, axes: Axes, together: pd.DataFrame) -> None:
        counts = together.present.reindex(self._nearest).fillna(0)
        axes.stairs(counts, self._edges_s, fill=True, color="0.55")
        axes.set_ylim(0, counts.max() * 1.1)
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))

    def time_axis(self, axes: Axes) -> None:
        step_s = next((s for s in TICK_STEPS_S if self._end_s / s <= 12), self._end_s // 12)
        axes.xaxis.set_major_locator(MultipleLocator(step_s))
        whole = step_s >= 60
        axes.xaxis.set_major_formatter(lambda s, _: f"{s / 60:.0f}" if whole else _clock(s))
        axes.set(xlim=(0, self._end_s), xlabel="Minutes" if whole else "Minutes and seconds")

    def keys(self) -> tuple[list[Patch], list[str]]:
        patches = [Patch(color=colour) for colour in class_colours(self._model)]
        patches += [Patch(**NO_FACE), Patch(**STILL)]  # type: ignore[arg-type]
        return patches, [*self._model.classes, "No face", "Still picture"]

    def _shade(self, axes: Axes, where: np.ndarray, **style: object) -> None:
        tops = np.where(where, self._limits[1], self._limits[0])
        axes.stairs(tops, self._edges_s, baseline=self._limits[0], fill=True, **style)  # type: ignore[arg-type]


def _clock(time_s: float) -> str:
    return "{}:{:02}".format(*divmod(round(time_s), 60))


def _in_words(summary: pd.Series, model: SavedModel) -> str:
    if not summary.present:
        return f"{summary.name}: " + ("a still picture" if summary.still else "no face")
    if model.classes:
        answer = f"likeliest: {summary.label[:24]} ({summary[f'p_{summary.label}']:.0%})"
    else:
        answer = f"mean score {summary.score:.3g}"
    if summary.name == CLASS:
        return f"{summary.present:.1f} present on average\n{answer}"
    return f"Person {summary.name}: present {summary.present:.0%}\n{answer}"


def _write(axes: Axes, text: str, *, bold: bool = False) -> None:
    weight = "bold" if bold else "normal"
    axes.text(0, 0.5, text, transform=axes.transAxes, va="center", fontsize=9, weight=weight)
