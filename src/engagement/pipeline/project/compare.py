"""One table of the models' scores in the workspace, and in other branches or experiments."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from engagement.pipeline import paths
from engagement.pipeline.params import PARAMS, Params
from engagement.pipeline.project.dvc import open_repo
from engagement.pipeline.project.status import read_status
from engagement.pipeline.project.tables import WIDTH, print_table
from engagement.pipeline.record import read_record
from engagement.pipeline.stages.code import check_project
from engagement.runtime.errors import UserError
from engagement.store.lock import LOCK

WORKSPACE = "workspace"
# The split and the score of each column. Validation is first, since settings are chosen by it.
CLASS_COLUMNS = {
    "Valid.\nacc.": ("validation", "accuracy"),
    "Valid.\nF1": ("validation", "macro_f1"),
    "Test\nacc.": ("test", "accuracy"),
    "Test\nF1": ("test", "macro_f1"),
    "Majority\nacc.": ("test", "majority_accuracy"),
}
SCORE_COLUMNS = {
    "Valid.\nMAE": ("validation", "mae"),
    "Valid.\nconcord.": ("validation", "concordance"),
    "Test\nMAE": ("test", "mae"),
    "Test\nconcord.": ("test", "concordance"),
    "Mean's\nMAE": ("test", "mean_baseline_mae"),
}
MOST_DIFFERENCES = 4
STALE = "out of date"
# The first of these to differ is named, since new clips change all three.
DATA_NOTES = {
    paths.VIDEOS: "other clips",
    paths.LABELS: "other labels",
    paths.FOLDS: "other splits",
}


@dataclass(frozen=True)
class Scored:
    """One model in one revision."""

    model: str
    revision: str
    metrics: dict[str, Any]
    settings: dict[str, Any]
    """By dotted key: the params that dvc.lock records for it, which are those that it ran with."""
    data: dict[Path, str]
    """The hash that dvc.lock records for each file that it was trained on."""
    is_stale: bool = False

    def repeats(self, other: Scored) -> bool:
        same = (self.metrics, self.settings) == (other.metrics, other.settings)
        return same and not (self.is_stale or self.other_data(other))

    def other_data(self, other: Scored) -> list[str]:
        """The note for data that differs, if any does."""
        known = self.data.keys() & other.data.keys()
        changed = {file for file in known if self.data[file] != other.data[file]}
        return [note for file, note in DATA_NOTES.items() if file in changed][:1]

    @property
    def target(self) -> str:
        """Release 0.2.0 recorded it only in dvc.lock."""
        return str(self.metrics.get("target") or self.settings.get("dataset.target", "engagement"))

    @property
    def columns(self) -> dict[str, tuple[str, str]]:
        return CLASS_COLUMNS if "accuracy" in self.metrics["test"] else SCORE_COLUMNS


def compare(revisions: list[str], *, branches: bool = False, experiments: bool = False) -> None:
    """Print the revisions in order, then the workspace. A row that repeats another is left out."""
    read_record()
    with open_repo() as repo:
        names = [*["HEAD"] * experiments, *revisions]
        if branches:
            names += sorted(repo.scm.list_branches())
        if experiments:
            names += sorted(name for own in repo.experiments.ls().values() for name, _ in own)
        names = list(dict.fromkeys([*names, WORKSPACE]))
        found = [scored for name in names for scored in _read_revision(repo, name)]
    if not found:
        raise UserError(f"{paths.METRICS} has no scores yet. Run `dvc repro` first.")
    params = Params()
    status = read_status(params, check_project(params))
    by_model: dict[str, list[Scored]] = {}
    for scored in found:
        if scored.revision == WORKSPACE:
            scored = replace(scored, is_stale=status.is_stale(f"evaluate@{scored.model}"))
        earlier = by_model.setdefault(scored.model, [])
        if not any(map(scored.repeats, earlier)):
            earlier.append(scored)

    shown = [scored for own in by_model.values() for scored in own]
    has_targets = len({scored.target for scored in shown}) > 1
    for columns in (CLASS_COLUMNS, SCORE_COLUMNS):
        rows = [
            [
                scored.model + f" ({scored.target})" * has_targets,
                scored.revision,
                *(f"{scored.metrics[split][score]:.3f}" for split, score in columns.values()),
                "\n".join([*_differences(scored, by_model[scored.model][0]), *_cautions(scored)]),
            ]
            for scored in shown
            if scored.columns is columns
        ]
        if rows:
            print_table(["Model", "Revision", *columns, "Notes"], rows, numbers=slice(2, -1))
    legend = "F1 is macro-F1. " * any(scored.columns is CLASS_COLUMNS for scored in shown)
    legend += "Choose between settings by the validation scores; the report has the intervals."
    if len(shown) < len(found):
        legend += " A model is listed again only where its scores, params or data differ."
    if any(scored.other_data(by_model[scored.model][0]) for scored in shown):
        legend += (
            " Scores on other clips, labels or splits cannot be compared with the first row's."
        )
    if any(scored.is_stale for scored in shown):
        legend += (
            f" Scores that are {STALE} may not match the present data, params and code; "
            "`dvc repro` renews them."
        )
    print(textwrap.fill(legend, WIDTH))


def _read_revision(repo: Any, revision: str) -> Iterator[Scored]:
    from dvc.exceptions import DvcException
    from dvc.scm import resolve_rev

    try:
        commit = None if revision == WORKSPACE else resolve_rev(repo.scm, revision)
    except DvcException as error:
        raise UserError(
            f"{revision} is no branch, tag, commit or experiment. `git branch` and "
            "`dvc exp list` name them."
        ) from error
    # Git's paths start at the repository's root, which may lie above the project.
    files = repo.scm.get_fs(commit) if commit else None
    inside = Path(repo.root_dir).resolve().relative_to(Path(repo.scm.root_dir).resolve())

    def read(path: Path) -> bytes | None:
        try:
            return files.read_bytes((inside / path).as_posix()) if files else path.read_bytes()
        except FileNotFoundError:
            return None

    try:
        yaml = YAML(typ="safe")
        stages = (yaml.load(read(LOCK) or b"") or {}).get("stages", {})
        for model in (yaml.load(read(PARAMS) or b"") or {}).get("models") or {}:
            if metrics := read(paths.METRICS / f"{model}.json"):
                deps = stages.get(f"train@{model}", {}).get("deps", [])
                data = {Path(dep["path"]): dep.get("md5") for dep in deps}
                yield Scored(model, revision, json.loads(metrics), _settings(stages, model), data)
    except (YAMLError, ValueError) as error:
        raise UserError(
            f"In {revision}, {PARAMS}, {LOCK} or a file of {paths.METRICS} cannot be read: "
            f"{error}. Finish any merge, or restore the file from git."
        ) from error


def _settings(stages: dict[str, Any], model: str) -> dict[str, Any]:
    def of(stage: str) -> dict[str, Any]:
        return dict(_flatten(stages.get(stage, {}).get("params", {}).get(PARAMS.name, {})))

    own = of(f"train@{model}")
    streams = [f"features@{stream}" for stream in own.get(f"models.{model}.streams", [])]
    for stage in ("index", "augment", *streams):
        own |= of(stage)
    own.pop("dataset.groups", None)  # it changes no score
    return {key.removeprefix(f"models.{model}."): value for key, value in own.items()}


def _flatten(values: dict[str, Any], under: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{under}{key}.")
        else:
            yield f"{under}{key}", value


def _differences(scored: Scored, first: Scored) -> list[str]:
    lines = [
        f"{key}={json.dumps(scored.settings.get(key), ensure_ascii=False)}"
        for key in sorted(scored.settings | first.settings)
        if scored.settings.get(key) != first.settings.get(key)
    ]
    if len(lines) > MOST_DIFFERENCES:
        lines[MOST_DIFFERENCES:] = [f"and {len(lines) - MOST_DIFFERENCES} more"]
    if lines := scored.other_data(first) + lines:
        return lines
    return [] if scored is first or scored.is_stale else ["the same params"]


def _cautions(scored: Scored) -> list[str]:
    metrics = scored.metrics
    cautions = {
        STALE: scored.is_stale,
        "synthetic data": metrics.get("synthetic"),
        f"subset of {metrics.get('subset')}": metrics.get("subset"),
        "people not kept apart": metrics.get("people_kept_apart") is False,
        "person baseline": metrics.get("person_baseline"),
    }
    return [", ".join(said)] if (said := [text for text in cautions if cautions[text]]) else []
