"""The report: one HTML page with no script, no frame of a video and no link to the network."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from engagement.evaluation.report.comparison import MIN_SUBJECTS
from engagement.evaluation.report.coverage import face_coverage
from engagement.evaluation.report.figures import Figures
from engagement.evaluation.report.insights import (
    answers_without_faces,
    class_scores,
    rater_agreement,
    strongest_signals,
    worst_errors,
)
from engagement.evaluation.report.methods import describe_methods
from engagement.evaluation.report.results import Results
from engagement.evaluation.report.shortcuts import MAX_P_VALUE, SHUFFLES
from engagement.evaluation.report.table import SCORES, comparison_rows, comparison_tables, describe

# Test accuracy on DAiSEE's engagement labels, as each paper reports it.
PUBLISHED = [
    ("ViBED-Net, LSTM", 0.7343, "arXiv:2510.18016"),
    ("ViBED-Net, Transformer", 0.6239, "arXiv:2510.18016"),
    ("RefEIP", 0.612, "doi:10.32604/cmc.2024.054982"),
]


def render_page(results: Results, figures: Figures, others: dict[str, str]) -> str:
    """`others` has the pages of the other targets, by their names."""
    audit = results.audit
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    is_benchmark = audit.official_daisee and results.target == "engagement" and audit.folds == 1
    models, clips = results.models.items(), results.folds.query("fold == 0")
    clips = clips.assign(
        split="" if results.external else clips.split, label=clips.label if results.classes else ""
    )
    return templates.get_template("page.html").render(
        results=results,
        comparison=results.comparison,
        classes=results.classes,
        tables=comparison_tables(results),
        describe=describe,
        titles=SCORES,
        main=results.main_scores,
        rows=comparison_rows(results),
        figures=figures,
        methods=describe_methods(results),
        limits={"p_value": MAX_P_VALUE, "shuffles": SHUFFLES, "subjects": MIN_SUBJECTS},
        without_faces=answers_without_faces(results),
        by_class={name: class_scores(results, name) for name in results.models if results.classes},
        audit=audit,
        coverage={
            name: face_coverage(name, own, clips) for name, own in results.face_rates.items()
        },
        errors={name: worst_errors(model.tests, results.classes) for name, model in models},
        signals={
            name: strongest_signals(model.reasons) for name, model in models if len(model.reasons)
        },
        raters=rater_agreement(results),
        others=others,
        published=PUBLISHED if is_benchmark and not results.external else [],
    )
