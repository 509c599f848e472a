"""The stages that report how often a face was found, and compare the models."""

import json
import re
from pathlib import Path

import pandas as pd

from engagement.datasets.audit import Audit
from engagement.evaluation.report.coverage import COLUMNS, describe_coverage, face_coverage
from engagement.evaluation.report.page import render_page
from engagement.evaluation.report.results import ModelResults, Results
from engagement.evaluation.report.table import as_latex, as_markdown, comparison_tables
from engagement.pipeline import paths
from engagement.pipeline.outputs import read_facts, read_labelled_folds, read_ratings
from engagement.pipeline.params import Params
from engagement.runtime.files import replace_folder, write_atomically
from engagement.store.shards import ClipStore
from engagement.store.tables import read_table, write_table


def coverage(params: Params) -> None:
    clips = read_labelled_folds().query("fold == 0")
    if not (facts := read_facts()).targets[facts.target].classes:
        clips["label"] = ""  # a score has no classes to group by
    tables = [
        face_coverage(name, ClipStore.open(paths.FACES / name), clips)
        for name, stream in params.read("streams", dict).items()
        if stream["crop"] != "none"
    ]
    rates = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    write_table(paths.COVERAGE, rates)
    print(describe_coverage(rates))


def report(params: Params) -> None:
    write_report(list(params.read("models", dict)), paths.REPORT)


def write_report(models: list[str], out: Path) -> None:
    """A page and tables for each target. The first target's files have no suffix."""
    targets = read_results(models)
    rates = read_table(paths.COVERAGE, numbers="clips|face_rate")
    words = ("-" + re.sub(r"\W+", "_", results.target) for results in targets[1:])
    endings = dict(zip([results.target for results in targets], ["", *words], strict=True))
    with replace_folder(out) as folder:
        for results in targets:
            tables, ending = comparison_tables(results), endings[results.target]
            others = {name: f"report{own}.html" for name, own in endings.items() if own != ending}
            markdown = "\n".join(as_markdown(*table) for table in tables)
            files = {
                f"report{ending}.html": render_page(results, rates, others),
                f"comparison{ending}.md": markdown,
                f"comparison{ending}.tex": "\n".join(as_latex(*table) for table in tables),
            }
            for name, text in files.items():
                write_atomically(folder / name, text.encode())
            print(f"{results.target}\n\n" * bool(others) + markdown)
    print(f"The full report is {out.absolute() / 'report.html'}")


def read_results(models: list[str]) -> list[Results]:
    """For each target that has a model, the default first."""
    facts, audit = read_facts(), Audit.model_validate_json(paths.AUDIT.read_bytes())
    by_target: dict[str, dict[str, ModelResults]] = {
        name: {} for name in (facts.target, *facts.targets)
    }
    for name in models:
        metrics = json.loads((paths.METRICS / f"{name}.json").read_bytes())
        shown = f"{name} (person baseline)" if metrics["person_baseline"] else name
        predictions = read_table(paths.PREDICTIONS / f"{name}.csv", numbers="fold|seed|p_.*")
        by_target[metrics["target"]][shown] = ModelResults(
            metrics,
            tests=predictions[predictions.split == "test"],
            curves=read_table(paths.CURVES / f"{name}.csv", numbers=".*"),
            reasons=read_table(paths.REASONS / f"{name}.csv", numbers="weight"),
        )
    ratings = read_ratings()
    return [
        Results(
            name,
            **dict(facts.targets[name]),
            audit=audit,
            models=own,
            ratings=ratings if name == facts.target else ratings[:0],
        )
        for name, own in by_target.items()
        if own
    ]
