"""The report's figures. Each is drawn once, about as wide as a column of a paper or a phone."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from engagement.datasets.lettering import Lettering
from engagement.evaluation.report.comparison import Estimate
from engagement.evaluation.report.methods import CRITERIA, counted
from engagement.evaluation.report.results import ModelResults, Results
from engagement.evaluation.report.table import SCORES, comparison_rows

BLUE, GREY, RED = "#1f68b3", "#6b7480", "#c2410c"
# Okabe and Ito's, which colour-blind readers can tell apart. Markers differ too, for print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "os^Dv"
CALIBRATION_BINS = 10
# The accuracy of a smaller bin is mostly luck, so no line leads to it.
STEADY_CLIPS = 5
STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#dde2e9",
    "legend.frameon": False,
    "legend.title_fontsize": 7,
    "lines.markersize": 4,
    "text.parse_math": False,  # a name is text, even with a $ in it
    "pdf.fonttype": 42,  # publishers refuse matplotlib's default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "engagement",  # in place of random IDs
}
# No dates, so that the same results give the same bytes.
METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": dict.fromkeys(("CreationDate", "Creator", "Producer")),
    "png": {"Software": None},
}
PNG_DPI = 300


@dataclass(frozen=True)
class Drawing:
    kind: str
    of: str  # the model or the column, if there is a figure for each
    svg: str
    width_in: float
    files: dict[str, bytes]  # by suffix


@dataclass(frozen=True)
class Figures:
    drawings: list[Drawing]
    key: dict[str, str]  # the number that stands for each name that no font could draw

    def of_kind(self, kind: str) -> list[Drawing]:
        return [drawing for drawing in self.drawings if drawing.kind == kind]


def draw_figures(results: Results) -> Figures:
    names = [*results.classes, *results.models, *results.groups]
    names += [group.name for groups in results.groups.values() for group in groups]
    lettering = Lettering(names)
    # "default" sets the user's own matplotlibrc aside.
    with matplotlib.style.context(
        ["default", STYLE | {"font.family": [*lettering.families, "sans-serif"]}]
    ):
        drawn = _Painter(results, lettering).figures()
        return Figures([_export(*own, results.warning) for own in drawn], lettering.key)


def _export(kind: str, of: str, figure: Figure, warning: str) -> Drawing:
    """The page grows around the plot to hold every label, so nothing is cut off or squeezed."""
    box = figure.get_tightbbox()
    # A figure travels without its page, so it carries the page's warnings in short.
    if alerts := re.findall(r"[A-Z]+(?: [A-Z]+)+(?=:)", warning):
        x, y = np.array([(box.x0 + box.x1) / 2, box.y1 + 0.04]) / figure.get_size_inches()
        figure.text(x, y, ". ".join(alerts), ha="center", va="bottom", size=7, color=RED)
        box = figure.get_tightbbox()
    box, files = box.padded(0.06), {}
    for suffix, metadata in METADATA.items():
        figure.savefig(
            saved := io.BytesIO(), format=suffix, dpi=PNG_DPI, bbox_inches=box, metadata=metadata
        )
        files[suffix] = saved.getvalue()
    svg = files.pop("svg").decode()
    # Groups' IDs would repeat from one figure of the page to the next.
    return Drawing(
        kind, of, re.sub('<g id="[^"]*"', "<g", svg[svg.index("<svg") :]), box.width, files
    )


def _plot(width_in: float, height_in: float) -> tuple[Figure, Axes]:
    figure = Figure((width_in, height_in))
    return figure, figure.add_axes((0, 0, 1, 1))


def _strips(
    labels: Sequence[str], title: str, least_lines: float = 1
) -> tuple[Figure, Axes, np.ndarray]:
    """A row for each label, from the top, as high as the label needs. Gives the rows' places."""
    heights = np.array([max(label.count("\n") + 1, least_lines) + 0.7 for label in labels])
    places = heights.cumsum() - heights / 2
    figure, axes = _plot(2.1, 0.13 * heights.sum())
    axes.set_yticks(places, labels)
    axes.set(ylim=(heights.sum(), 0), xlabel=title)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    axes.update_datalim([(0, 0)])
    return figure, axes, places


def _dot(axes: Axes, estimate: Estimate, place: float, colour: str, marker: str = "o") -> None:
    if interval := estimate.interval:
        axes.plot(interval, [place, place], color=colour, linewidth=1.3)
    axes.plot(estimate.value, place, marker=marker, color=colour)


def _look(number: int) -> tuple[str, str]:
    return COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]


def _legend_below(axes: Axes, handles: list[Line2D], labels: Sequence[str], note: str = "") -> None:
    axes.legend(
        handles, labels, title=note, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.8
    )


@dataclass(frozen=True)
class _Painter:
    results: Results
    letter: Lettering

    def figures(self) -> Iterator[tuple[str, str, Figure]]:
        results = self.results
        yield "comparison", "", self.comparison()
        if results.audit.has_subjects:
            yield "subjects", "", self.subjects()
        for column in results.groups:
            yield "groups", column, self.groups(column)
        if results.classes:
            yield "calibration", "", self.calibration()
        for name, model in results.models.items():
            if results.classes:
                yield "confusion", name, self.confusion(name)
            else:
                yield "predictions", name, self.predictions(name, model.tests)
            if len(model.curves):
                yield "curves", name, self.curves(name, model)

    def title(self, score: str) -> str:
        return SCORES[score] + ", with 95% intervals" * (not self.results.why_no_intervals)

    def comparison(self) -> Figure:
        rows, score = comparison_rows(self.results), self.results.main_scores[1]
        labels = [
            self.letter(row.name, 22) + f"\n({row.mark.partition(':')[0]})" * bool(row.mark)
            for row in rows
        ]
        figure, axes, places = _strips(labels, self.title(score))
        for row, place in zip(rows, places, strict=True):
            colour = RED if row.mark else BLUE if row.model else GREY
            _dot(axes, row.scores[score], place, colour, "o" if row.model else "s")
        return figure

    def subjects(self) -> Figure:
        by_subject = self.results.comparison.by_subject
        score = "accuracy" if self.results.classes else "concordance"
        labels = [self.letter(name, 22) for name in by_subject]
        figure, axes, places = _strips(labels, f"{SCORES[score]} on each test subject", 1.6)
        for (name, scores), place in zip(by_subject.items(), places, strict=True):
            # Each subject has a height of their own, so that equal scores do not hide each other.
            heights = place + np.linspace(-0.6, 0.6, len(scores[score]) + 2)[1:-1]
            colour = BLUE if name in self.results.models else GREY
            axes.plot(scores[score], heights, "o", color=colour, alpha=0.55, markeredgewidth=0)
        return figure

    def groups(self, column: str) -> Figure:
        groups = [group for group in self.results.groups[column] if group.comparison]
        models, score = list(self.results.models), self.results.main_scores[1]
        labels = [
            f"{self.letter(group.name, 20)}\n({counted(group.test_clips, 'test clip')})"
            for group in groups
        ]
        has_intervals = any(g.comparison and not g.comparison.why_no_intervals for g in groups)
        title = self.title(score) if has_intervals else SCORES[score]
        figure, axes, places = _strips(labels, title, 0.7 * len(models))
        for group, place in zip(groups, places, strict=True):
            assert group.comparison
            for number, name in enumerate(models):
                shift = 0.7 * (number - (len(models) - 1) / 2)
                _dot(axes, group.comparison.scores[name][score], place + shift, *_look(number))
        for top, bottom in pairwise(places):
            axes.axhline((top + bottom) / 2, color=GREY, linewidth=0.4)
        axes.set_title(self.letter(column, 28))
        looks = map(_look, range(len(models)))
        handles = [Line2D([], [], color=colour, marker=marker) for colour, marker in looks]
        _legend_below(axes, handles, [self.letter(name, 30) for name in models])
        return figure

    def calibration(self) -> Figure:
        figure, axes = _plot(2.5, 2.5)
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
        handles = []
        for number, model in enumerate(self.results.models.values()):
            bins, (colour, marker) = reliability(model.tests, self.results.classes), _look(number)
            steady = bins[bins.clips >= STEADY_CLIPS]
            axes.plot(steady.confidence, steady.accuracy, color=colour, linewidth=0.9)
            sizes = 4 + 110 * bins.clips / bins.clips.sum()
            axes.scatter(bins.confidence, bins.accuracy, sizes, colour, marker=marker, zorder=3)
            handles.append(Line2D([], [], color=colour, marker=marker))
        axes.set(xlim=(0, 1.04), ylim=(-0.04, 1.04), xlabel="Confidence", ylabel="Accuracy")
        axes.grid()
        note = (
            "A marker's area grows with its share of the clips.\n"
            f"Lines join only the bins of {STEADY_CLIPS} clips or more."
        )
        _legend_below(axes, handles, [self.letter(name, 30) for name in self.results.models], note)
        return figure

    def confusion(self, name: str) -> Figure:
        counts, classes = self.results.comparison.confusion[name], self.results.classes
        labels = [self.letter(own, 14) for own in classes]
        lines = max(label.count("\n") + 1 for label in labels)
        cell_in = max(1.9 / len(classes), 0.3, 0.13 * lines + 0.05)
        figure, axes = _plot(cell_in * len(classes), cell_in * len(classes))
        shares = counts / counts.sum(1, keepdims=True).clip(min=1e-9)
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
        for (row, column), count in np.ndenumerate(counts):
            if count or len(classes) <= 8:
                colour = "white" if shares[row, column] > 0.6 else "black"
                text = f"{count:.0f}" if count >= 100 else f"{round(count, 1):g}"
                axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        middles = np.arange(len(classes)) + 0.5
        is_upright = (
            max(len(line) for label in labels for line in label.split("\n")) * 0.09 < cell_in
        )
        axes.set_xticks(middles, labels, rotation=0 if is_upright else 90)
        axes.set_yticks(middles, labels)
        noun = "level" if self.results.ordered else "class"
        axes.set(xlabel=f"Predicted {noun}", ylabel=f"Actual {noun}", ylim=(len(classes), 0))
        axes.set_title(self.letter(name, 28))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        return figure

    def predictions(self, name: str, tests: pd.DataFrame) -> Figure:
        """Counts in cells, since a point for each clip would put every label in the file."""
        actual, predicted = tests.label.astype(float), tests.predicted.astype(float)
        edges = np.histogram_bin_edges([*actual, *predicted], 20)
        counts = np.histogram2d(predicted, actual, (edges, edges))[0] / tests.seed.nunique()
        figure, axes = _plot(2.2, 2.2)
        mesh = axes.pcolormesh(
            edges, edges, np.ma.masked_equal(counts, 0), cmap="viridis_r", vmin=0
        )
        axes.plot(edges[[0, -1]], edges[[0, -1]], color=GREY, linewidth=0.8, linestyle="--")
        axes.set(xlabel="Actual score", ylabel="Predicted score", title=self.letter(name, 28))
        scale = figure.add_axes((1.04, 0, 0.04, 1))
        bar = figure.colorbar(mesh, scale, label="Clips", ticks=MaxNLocator(4, integer=True))
        assert bar.solids
        bar.solids.set_rasterized(False)  # the page allows no pictures
        bar.solids.set_edgecolor("face")
        return figure

    def curves(self, name: str, model: ModelResults) -> Figure:
        curves, training = model.curves, model.description["trained_on"]["training"]
        penalties, fits = training.get("penalties"), len(model.description["members"])
        criterion = training["select_by"] if self.results.classes else "loss"
        step = "penalty" if penalties else "epoch"
        steps = penalties or curves.epoch
        figure = Figure((2.5, 2.2 if self.results.classes else 1.4))
        spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1, "hspace": 0.15}
        panels = figure.subplots(
            1 + bool(self.results.classes), sharex=True, squeeze=False, gridspec_kw=spacing
        )[:, 0]
        marker = "o" if len(curves) <= 15 else ""
        handles = panels[0].plot(steps, curves.train_loss, "--", color=GREY, marker=marker, ms=3)
        handles += panels[0].plot(steps, curves.validation_loss, color=BLUE, marker=marker, ms=3)
        panels[0].set(ylabel="Loss", title=self.letter(name, 28))
        if self.results.classes:
            score = "accuracy" if criterion == "loss" else criterion
            panels[1].plot(steps, curves[f"validation_{score}"], color=BLUE, marker=marker, ms=3)
            low, high = panels[1].get_ylim()
            panels[1].set(
                ylabel=(CRITERIA | SCORES)[score], ylim=(max(low, -0.02), min(high, 1.02))
            )
        for axes in panels:
            axes.grid(axis="y")
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
            for chosen in sorted(
                {member["chosen"][step] for member in model.description["members"]}
            ):
                line = axes.axvline(chosen, color=RED, linewidth=0.8, linestyle=":")
        last = panels[-1]
        if penalties:
            shown = sorted(penalties)[:: 1 + (len(penalties) - 1) // 6]
            last.set(xscale="log", xlabel="L2 penalty")
            last.set_xticks(shown, [f"{penalty:g}" for penalty in shown])
            last.xaxis.set_minor_locator(NullLocator())
        else:
            last.set(xlabel="Epoch")
            last.xaxis.set_major_locator(
                MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
            )
        note = f"Validation {CRITERIA.get(criterion, criterion)} chooses the {step}."
        if fits > 1:
            note += (
                f"\nEach of {fits} fits chooses by its own curve;\nthese curves are their means."
            )
        last.legend(
            [*handles, line],
            ["Training", "Validation", "Chosen"],
            title=note,
            loc="upper center",
            bbox_to_anchor=(0.42, 0),
            borderaxespad=3.8,
            ncols=3,
            columnspacing=0.9,
            handletextpad=0.4,
            handlelength=1.6,
        )
        return figure


def reliability(tests: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """For each bin of confidence that has clips: their mean confidence, accuracy and number."""
    confidence = tests[[f"p_{name}" for name in classes]].max(axis=1)
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(upper=CALIBRATION_BINS - 1)
    rows = pd.DataFrame({"confidence": confidence, "accuracy": tests.label == tests.predicted})
    return rows.groupby(bins).mean().assign(clips=bins.value_counts() / tests.seed.nunique())
