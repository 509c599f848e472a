"""The report: one HTML page with no script, no picture and no link to the network."""

from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from engagement.evaluation.report.insights import rater_agreement, strongest_signals, worst_errors
from engagement.evaluation.report.results import Results
from engagement.evaluation.report.table import SCORES, comparison_tables, describe

# Test accuracy on DAiSEE's engagement labels, as each paper reports it.
PUBLISHED = [
    ("ViBED-Net, LSTM", 0.7343, "arXiv:2510.18016"),
    ("ViBED-Net, Transformer", 0.6239, "arXiv:2510.18016"),
    ("RefEIP", 0.612, "doi:10.32604/cmc.2024.054982"),
]


def render_page(results: Results, coverage: pd.DataFrame, others: dict[str, str]) -> str:
    """`others` has the pages of the other targets, by their names."""
    audit = results.audit
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    is_benchmark = audit.official_daisee and results.target == "engagement" and audit.folds == 1
    models = results.models.items()
    return templates.get_template("page.html").render(
        results=results,
        comparison=results.comparison,
        classes=results.classes,
        tables=comparison_tables(results),
        describe=describe,
        titles=SCORES,
        # The score for each subject, and the one that is drawn.
        main=("accuracy", "macro_f1") if results.classes else ("mae", "concordance"),
        audit=audit,
        coverage=coverage,
        errors={name: worst_errors(model.tests, results.classes) for name, model in models},
        signals={
            name: strongest_signals(model.reasons) for name, model in models if len(model.reasons)
        },
        raters=rater_agreement(results),
        others=others,
        published=PUBLISHED if is_benchmark else [],
    )
