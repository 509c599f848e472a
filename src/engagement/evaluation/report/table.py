"""The table that compares the models."""

import re

from engagement.evaluation.report.comparison import Estimate
from engagement.evaluation.report.results import Results

SCORES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "macro_recall": "Balanced accuracy",
    "mae": "MAE",
    "quadratic_kappa": "Quadratic kappa",
}


def describe(estimate: Estimate, sign: str = "") -> str:
    text = f"{estimate.value:{sign}z.3f}"
    if interval := estimate.interval:
        text += f" [{interval[0]:{sign}z.2f}, {interval[1]:{sign}z.2f}]"
    return text


def comparison_table(results: Results) -> list[list[str]]:
    """The header, then a row for the baseline and for each model."""
    scores = results.comparison.scores
    shown = [score for score in SCORES if score in next(iter(scores.values()))]
    rows = [["Model", *map(SCORES.__getitem__, shown), "Calibration error", "Parameters"]]
    for name, estimates in scores.items():
        facts = ["", ""]
        if metrics := results.metrics.get(name):
            start = "" if metrics["pretrained"] else " (not pretrained)"
            facts = [f"{metrics['test']['calibration_error']:.3f}", f"{metrics['parameters']:,}"]
            facts[1] += start
        rows.append([name, *(describe(estimates[score]) for score in shown), *facts])
    return rows


def as_markdown(rows: list[list[str]], caption: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in ruled]
    return "\n".join([*lines, "", caption, ""])


def as_latex(rows: list[list[str]], caption: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[_%]", r"\\\g<0>", text)  # names hold no other special character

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
