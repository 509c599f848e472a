"""The report: one HTML page with no script, no picture and no link to the network."""

from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from engagement.evaluation.report.results import Results
from engagement.evaluation.report.table import comparison_table, describe

WORST_ERRORS = 10

# Test accuracy on DAiSEE's engagement labels, as each paper reports it.
PUBLISHED = [
    ("ViBED-Net, LSTM", 0.7343, "arXiv:2510.18016"),
    ("ViBED-Net, Transformer", 0.6239, "arXiv:2510.18016"),
    ("RefEIP", 0.612, "doi:10.32604/cmc.2024.054982"),
]


def render_page(results: Results, coverage: pd.DataFrame) -> str:
    audit = results.audit
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    is_benchmark = audit.official_daisee and audit.target == "engagement" and audit.folds == 1
    return templates.get_template("page.html").render(
        results=results,
        comparison=results.comparison,
        classes=list(audit.by_class),
        table=comparison_table(results),
        describe=describe,
        audit=audit,
        coverage=coverage,
        errors={name: worst_errors(rows) for name, rows in results.tests.items()},
        published=PUBLISHED if is_benchmark else [],
    )


def worst_errors(tests: pd.DataFrame) -> pd.DataFrame:
    """The wrong answers that gave the true class the least probability, as `p_actual`."""
    wrong = tests[tests.label != tests.predicted]
    p_actual = [row[f"p_{row['label']}"] for row in wrong.to_dict("records")]
    ranked = wrong[["clip_id", "subject", "label", "predicted"]].assign(p_actual=p_actual)
    return ranked.sort_values(["p_actual", "clip_id"]).drop_duplicates("clip_id")[:WORST_ERRORS]
