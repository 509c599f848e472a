"""The stages that report how often a face was found, and compare the models."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from engagement.datasets.audit import Audit
from engagement.evaluation.report.coverage import COLUMNS, describe_coverage, face_coverage
from engagement.evaluation.report.results import ModelResults, Results
from engagement.pipeline import paths
from engagement.pipeline.outputs import read_facts, read_labelled_folds, read_ratings, read_traits
from engagement.pipeline.params import Params
from engagement.runtime.files import replace_folder, write_atomically
from engagement.store.shards import ClipStore, read_description
from engagement.store.tables import read_table, write_table

# Apart from the `report` stage's folder, which a `dvc repro` in another terminal may be writing.
INTERIM = paths.REPORT.with_name("interim")


def coverage(params: Params) -> None:
    clips = read_labelled_folds().query("fold == 0")
    if not (facts := read_facts()).targets[facts.target].classes:
        clips["label"] = ""  # a score has no classes to group by
    rates = {
        name: _found_rates(name)
        for name, stream in params.read("streams", dict).items()
        if stream["crop"] != "none"
    }
    tables = [face_coverage(name, own, clips) for name, own in rates.items()]
    summary = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    write_table(paths.COVERAGE, summary)
    print(describe_coverage(summary))


def report(params: Params) -> None:
    write_report(list(params.read("models", dict)), paths.REPORT)
    remove_interim()


def remove_interim() -> None:
    """Once there is a newer report, it would only go stale."""
    shutil.rmtree(INTERIM, ignore_errors=True)


def write_report(models: list[str], out: Path, lacking: Sequence[str] = ()) -> None:
    """A page, tables and figures for each target. Only these models' streams need be built."""
    from engagement.evaluation.report.files import endings, report_files  # matplotlib loads slowly

    targets = [replace(results, lacking=lacking) for results in read_results(models)]
    files = report_files(targets)
    with replace_folder(out) as folder:
        for name, content in files.items():
            write_atomically(folder / name, content)
    for target, ending in endings(targets).items():
        print(f"{target}\n\n" * (len(targets) > 1) + files[f"comparison{ending}.md"].decode())
    print(f"The report is {out.absolute() / 'report.html'}")


def read_results(models: list[str]) -> list[Results]:
    """For each target that has a model, the default first."""
    facts, audit = read_facts(), Audit.model_validate_json(paths.AUDIT.read_bytes())
    by_target: dict[str, dict[str, ModelResults]] = {
        name: {} for name in (facts.target, *facts.targets)
    }
    for name in models:
        metrics = json.loads((paths.METRICS / f"{name}.json").read_bytes())
        shown = f"{name} (person baseline)" if metrics["person_baseline"] else name
        numbers = "fold|seed|face_rate|p_.*"
        predictions = read_table(paths.PREDICTIONS / f"{name}.csv", numbers=numbers)
        by_target[metrics["target"]][shown] = ModelResults(
            metrics,
            # As plain JSON, since `SavedModel` would load torch and the model's plugins.
            description=json.loads((paths.MODELS / name / "model.json").read_bytes()),
            tests=predictions[predictions.split == "test"],
            curves=read_table(paths.CURVES / f"{name}.csv", numbers=".*"),
            reasons=read_table(paths.REASONS / f"{name}.csv", numbers="weight"),
        )
    ratings, folds, traits = read_ratings(), read_labelled_folds(), read_traits()
    return [
        Results(
            name,
            **dict(facts.targets[name]),
            audit=audit,
            models=own,
            ratings=ratings if name == facts.target else ratings[:0],
            folds=folds.assign(label=folds.get(f"label_{name}", folds.label)).query("label != ''"),
            traits=traits,
            face_rates=_face_rates([model.description for model in own.values()]),
        )
        for name, own in by_target.items()
        if own
    ]


def _face_rates(descriptions: list[dict[str, Any]]) -> dict[str, pd.Series]:
    """For each stream of these models that looks for a face."""
    streams = {name: own for model in descriptions for name, own in model["streams"].items()}
    rates = {}
    for name, stream in streams.items():
        if stream["detector"]:
            rates[name] = _found_rates(name)
        elif stream["encoder"]["name"] == "table":  # the toolkit has looked
            store = ClipStore.open(paths.FEATURES / name)
            found = read_description(paths.FEATURES / name)["columns"].index("found")
            rates[name] = pd.Series(
                {
                    c.clip_id: (store[c]["features"][:, found] > 0).mean()
                    for c in store
                    if not c.copy
                }
            )
    return rates


def _found_rates(stream: str) -> pd.Series:
    """By clip ID, the share of frames in which the detector found the face."""
    store = ClipStore.open(paths.FACES / stream)
    return pd.Series({clip.clip_id: store[clip]["found"].mean() for clip in sorted(store)})
