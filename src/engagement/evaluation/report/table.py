"""The table that compares the models."""

import re

from engagement.evaluation.report.comparison import Estimate
from engagement.evaluation.report.results import PERSON_BASELINE, Results

SCORES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "macro_recall": "Balanced accuracy",
    "mae": "MAE",
    "mse": "MSE",
    "concordance": "Concordance",
    "quadratic_kappa": "Quadratic kappa",
}


def describe(estimate: Estimate, sign: str = "") -> str:
    text = f"{estimate.value:{sign}z.3f}"
    if interval := estimate.interval:
        text += f" [{interval[0]:{sign}z.2f}, {interval[1]:{sign}z.2f}]"
    return text


def comparison_tables(results: Results) -> list[tuple[list[list[str]], str]]:
    """Tables with their captions. Each has a header, and a row for the baseline and each model."""
    scores = results.comparison.scores
    shown = [score for score in SCORES if score in next(iter(scores.values()))]
    header = ["Model", *map(SCORES.__getitem__, shown)]
    header += ["Calibration error"] * bool(results.classes) + ["Parameters"]
    rows = {}
    for name, estimates in scores.items():
        rows[name] = [name, *(describe(estimates[score]) for score in shown)]
        if model := results.models.get(name):
            if results.classes:
                rows[name].append(f"{model.metrics['test']['calibration_error']:.3f}")
            start = "" if model.metrics["pretrained"] else " (not pretrained)"
            rows[name].append(f"{model.metrics['parameters']:,}{start}")
        rows[name] += [""] * (len(header) - len(rows[name]))
    apart = [rows.pop(name) for name in results.apart]
    tables = [([header, *rows.values()], results.caption)]
    return tables + [([header, *apart], f"{results.warning} {PERSON_BASELINE}".strip())] * bool(
        apart
    )


def as_markdown(rows: list[list[str]], caption: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in ruled]
    return "\n".join([*lines, "", caption, ""])


def as_latex(rows: list[list[str]], caption: str) -> str:
    def escape(text: str) -> str:
        return re.sub(
            r"[_%]", r"\\\g<0>", text.replace("`", "")
        )  # names hold no other special character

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
