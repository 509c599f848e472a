"""The stages that report how often a face was found, and compare the models."""

import json

import pandas as pd

from engagement.datasets.audit import Audit
from engagement.evaluation.report.comparison import compare
from engagement.evaluation.report.coverage import COLUMNS, describe_coverage, face_coverage
from engagement.evaluation.report.page import render_page
from engagement.evaluation.report.results import Results
from engagement.evaluation.report.table import as_latex, as_markdown, comparison_table
from engagement.pipeline import paths
from engagement.pipeline.outputs import read_facts, read_labelled_folds
from engagement.pipeline.params import Params
from engagement.runtime.files import replace_folder, write_atomically
from engagement.store.shards import ClipStore
from engagement.store.tables import read_table, write_table


def coverage(params: Params) -> None:
    clips = read_labelled_folds().query("fold == 0")
    tables = [
        face_coverage(name, ClipStore.open(paths.FACES / name), clips)
        for name, stream in params.read("streams", dict).items()
        if stream["crop"] != "none"
    ]
    rates = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    write_table(paths.COVERAGE, rates)
    print(describe_coverage(rates))


def report(params: Params) -> None:
    results = read_results(list(params.read("models", dict)))
    rates = read_table(paths.COVERAGE, numbers="clips|face_rate")
    table = comparison_table(results)
    files = {
        "report.html": render_page(results, rates),
        "comparison.md": as_markdown(table, results.caption),
        "comparison.tex": as_latex(table, results.caption),
    }
    with replace_folder(paths.REPORT) as folder:
        for name, text in files.items():
            write_atomically(folder / name, text.encode())
    print(f"{files['comparison.md']}\nThe full report is {paths.REPORT.absolute() / 'report.html'}")


def read_results(models: list[str]) -> Results:
    metrics, tests, curves = {}, {}, {}
    for name in models:
        scores = json.loads((paths.METRICS / f"{name}.json").read_bytes())
        shown = f"{name} (person baseline)" if scores["person_baseline"] else name
        predictions = read_table(paths.PREDICTIONS / f"{name}.csv", numbers="fold|seed|p_.*")
        metrics[shown] = scores
        tests[shown] = predictions[predictions.split == "test"]
        curves[shown] = read_table(paths.CURVES / f"{name}.csv", numbers=".*")
    facts, audit = read_facts(), Audit.model_validate_json(paths.AUDIT.read_bytes())
    comparison = compare(tests, facts.classes, ordered=facts.ordered)
    return Results(audit, comparison, metrics, tests, curves)
