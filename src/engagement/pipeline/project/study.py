"""Running one of the papers' tables, outside the default pipeline.

A study is a project of its own in results/studies, with other models. It shares DVC's cache and the
clip cache with the project around it, so whatever is already done is not done again.
"""

import io
import json
import shutil
from pathlib import Path
from typing import Any

from pydantic import Field
from ruamel.yaml import YAML

from engagement.pipeline import paths
from engagement.pipeline.lock import dvc_cache_folder
from engagement.pipeline.params import PARAMS, PLUGINS, Params, load_yaml
from engagement.pipeline.project.dvc import repro
from engagement.pipeline.project.recipes import SECTIONS, add_missing, read_recipes
from engagement.pipeline.project.scaffold import link_dataset
from engagement.pipeline.project.template import template_folder
from engagement.pipeline.record import read_record
from engagement.runtime.environment import PROJECT_MARK, cache_folder
from engagement.runtime.errors import UserError
from engagement.runtime.files import make_private_folder, write_atomically
from engagement.runtime.settings import Settings, validate
from engagement.store.lock import LOCK

STUDIES = Path("studies")


class StudyModel(Settings):
    """A model of params.yaml or a recipe, with its streams, network or training changed."""

    like: str
    streams: list[str] | None = None
    network: dict[str, Any] | None = None
    training: dict[str, Any] = Field(default_factory=dict)


class Study(Settings):
    title: str
    streams: dict[str, Any] = Field(default_factory=dict)
    models: dict[str, StudyModel]


def read_studies() -> dict[str, Study]:
    """The package's, and the project's own, which win a tie."""
    files = [*sorted((template_folder() / STUDIES).glob("*.yaml")), *sorted(STUDIES.glob("*.yaml"))]
    return {file.stem: validate(Study, load_yaml(file), file) for file in files}


def study_params(study: Study, params: dict[str, Any]) -> dict[str, Any]:
    """The project's params, with the study's models and only the streams that they read."""
    models, recipes = {}, json.loads(json.dumps(read_recipes()))
    params = params | {part: dict(params.get(part) or {}) for part in SECTIONS}
    params["streams"] |= study.streams
    for name, entry in study.models.items():
        if not (base := (recipes["models"] | params["models"]).get(entry.like)):
            raise UserError(
                f"{name} is like {entry.like}, which is no recipe and is not in {PARAMS}."
            )
        replaced = entry.model_dump(include={"streams", "network"}, exclude_none=True)
        models[name] = base | replaced | {"training": base.get("training", {}) | entry.training}
        add_missing(params, recipes, models[name])
    read = {stream for model in models.values() for stream in model.get("streams", [])}
    streams = {name: s for name, s in params["streams"].items() if name in read}
    return params | {"streams": streams, "models": models}


def run_study(name: str) -> None:
    studies, folder = read_studies(), paths.STUDIES / name
    if name not in studies:
        raise UserError(f"There is no study {name}. Choose from {', '.join(studies)}.")
    own = Params()
    root = Path(own.read("dataset.root", str))
    if root != paths.DEMO and not root.exists():
        raise UserError(
            f"{root} is missing, and a study needs the videos. Link them there, or copy "
            f"the entries that read features into {PARAMS} and run `engagement retrain`."
        )
    params = study_params(studies[name], own.values)
    _copy_project(folder)
    if root != paths.DEMO:
        params["dataset"]["root"] = link_dataset(folder, root)
    yaml, text = YAML(), io.BytesIO()
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(params, text)
    write_atomically(folder / PARAMS, text.getvalue())
    repro(cwd=folder, ENGAGEMENT_CACHE=str(cache_folder()))
    tables = sorted((folder / paths.REPORT).glob("comparison*.md"))
    table = "\n".join(file.read_text(encoding="utf-8") for file in tables)
    print(f"\n{studies[name].title}\n\n{table}\nIts files are in {folder}")


def _copy_project(folder: Path) -> None:
    make_private_folder(folder.parent)
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("stages", "weights", PLUGINS, read_record().package_path):
        shutil.copytree(name, folder / name)
    for name in (".dvcignore", "dvc.yaml", PROJECT_MARK, *[LOCK.name] * LOCK.exists()):
        shutil.copy(name, folder)
    config = "[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n[cache]\n"
    config += f'type = "reflink,hardlink,copy"\ndir = """{dvc_cache_folder()}"""\n'
    write_atomically(folder / ".dvc/config", config.encode())
