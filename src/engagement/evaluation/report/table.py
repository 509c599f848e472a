"""The table that compares the models."""

import re
from dataclasses import dataclass

from engagement.evaluation.report.comparison import Estimate
from engagement.evaluation.report.results import PERSON_BASELINE, ModelResults, Results

SCORES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "macro_recall": "Balanced accuracy",
    "mae": "MAE",
    "mse": "MSE",
    "concordance": "Concordance",
    "quadratic_kappa": "Quadratic kappa",
}
DECIMALS, MOST_DECIMALS = 3, 7
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": ""}


@dataclass(frozen=True)
class Row:
    name: str
    scores: dict[str, Estimate]
    mark: str = ""  # what is wrong with it, if anything
    model: ModelResults | None = None

    @property
    def title(self) -> str:
        return f"{self.name} ({self.mark})" if self.mark else self.name


def describe(estimate: Estimate, sign: str = "") -> str:
    """The value and its interval, with the same decimals, and enough to tell the ends apart."""
    if not (interval := estimate.interval):
        return f"{estimate.value:{sign}z.{DECIMALS}f}"
    low, high = interval
    telling = (n for n in range(DECIMALS, MOST_DECIMALS + 1) if round(low, n) != round(high, n))
    style = f"{sign}z.{next(telling, DECIMALS)}f"
    return f"{estimate.value:{style}} [{low:{style}}, {high:{style}}]"


def comparison_rows(results: Results) -> list[Row]:
    """The baseline, the shortcut checks, and then the models."""
    (baseline, chance), *models = results.comparison.scores.items()
    rows = [Row(baseline, chance)]
    for check in results.shortcuts.checks:
        rows.append(Row(f"{check.trait} alone", check.scores, "shortcut" * check.is_flagged))
    for name, scores in models:
        model = results.models[name]
        rows.append(Row(name, scores, model.collapse, model))
    return rows


def comparison_tables(results: Results) -> list[tuple[list[list[str]], str]]:
    """Tables with their captions. Each has a header, and then cells for `comparison_rows`."""
    rows = comparison_rows(results)
    shown = [score for score in SCORES if score in rows[0].scores]
    header = ["Model", *map(SCORES.__getitem__, shown)]
    header += ["Calibration error"] * bool(results.classes) + ["Parameters"]

    def cells(row: Row) -> list[str]:
        own = [row.title, *(describe(row.scores[score]) for score in shown)]
        if row.model:
            metrics = row.model.metrics
            if results.classes:
                own.append(f"{metrics['test']['calibration_error']:.3f}")
            own.append(
                f"{metrics['parameters']:,}" + " (not pretrained)" * (not metrics["pretrained"])
            )
        return own + [""] * (len(header) - len(own))

    apart = [cells(row) for row in rows if row.name in results.apart]
    tables = [([header, *(cells(r) for r in rows if r.name not in results.apart)], results.caption)]
    if apart:
        tables.append(([header, *apart], f"{results.warning} {PERSON_BASELINE}".strip()))
    return tables


def as_markdown(rows: list[list[str]], caption: str) -> str:
    rows = [list(map(plain_markdown, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    lines = ["| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |" for row in ruled]
    return "\n".join([*lines, "", plain_markdown(caption), ""])


def plain_markdown(text: str) -> str:
    """So that a name can neither end a cell nor become a tag, a link or a picture."""
    return re.sub(r"[\\|<*]|(?<=\])\(", r"\\\g<0>", text)


def as_latex(rows: list[list[str]], caption: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[_%&#${}\\~^`]", lambda found: _LATEX.get(found[0], rf"\{found[0]}"), text)

    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in rows)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table*}",
            rf"\caption{{{escape(caption)}}}",
            r"\resizebox{\linewidth}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
            *[r"\toprule", header, r"\midrule", *body, r"\bottomrule"],
            r"\end{tabular}}",
            r"\end{table*}",
            "",
        ]
    )
