"""Running one of the papers' tables, outside the default pipeline.

A study gets a folder of its own, with its own params.yaml and links to the project's features.
The ordinary stage scripts run there, and the clip cache spares them whatever is already done.
"""

import io
import shutil
from pathlib import Path
from typing import Any

from pydantic import Field
from ruamel.yaml import YAML

from engagement.project import paths
from engagement.project.check import check_params
from engagement.project.commands import run_module
from engagement.project.params import PARAMS, load_yaml
from engagement.runtime.errors import UserError
from engagement.runtime.files import make_private_folder, write_atomically
from engagement.runtime.settings import Settings, validate

STUDIES = Path("studies")
STREAM_STAGES = {"sample": paths.SAMPLES, "faces": paths.FACES, "features": paths.FEATURES}


class Entry(Settings):
    """A model of params.yaml, with its streams or network replaced, or its training amended."""

    like: str
    streams: list[str] | None = None
    network: dict[str, Any] | None = None
    training: dict[str, Any] = Field(default_factory=dict)


class Study(Settings):
    title: str
    streams: dict[str, Any] = Field(default_factory=dict)
    models: dict[str, Entry]


def read_studies() -> dict[str, Study]:
    files = sorted(STUDIES.glob("*.yaml"))
    studies = {file.stem: validate(Study, load_yaml(file), file) for file in files}
    if not studies:
        raise UserError(f"There is no {STUDIES}/*.yaml here. Run this in a project's folder.")
    return studies


def study_params(study: Study, params: dict[str, Any]) -> dict[str, Any]:
    """The project's params, with the study's models and only the streams that they read."""
    models = {}
    for name, entry in study.models.items():
        if entry.like not in params["models"]:
            print(f"Left out: {name}, which builds on models.{entry.like} in {PARAMS}.", flush=True)
            continue
        base = params["models"][entry.like]
        replaced = entry.model_dump(include={"streams", "network"}, exclude_none=True)
        models[name] = base | replaced | {"training": base.get("training", {}) | entry.training}
    if not models:
        raise UserError(f"{PARAMS} has none of the models that this study builds on. Add one.")
    read = {stream for model in models.values() for stream in model["streams"]}
    streams = {name: s for name, s in (params["streams"] | study.streams).items() if name in read}
    return params | {"streams": streams, "models": models}


def run_study(name: str) -> None:
    studies = read_studies()
    if name not in studies:
        raise UserError(f"There is no study {name}. Choose from {', '.join(studies)}.")
    dataset_root = Path(check_params().dataset.root)
    if dataset_root != paths.DEMO and not dataset_root.exists():
        raise UserError(
            f"{dataset_root} is missing, and a study needs the videos. Link them there, or copy "
            f"the entries that read features into {PARAMS} and run `engagement retrain`."
        )
    params = study_params(studies[name], load_yaml(PARAMS))
    folder = _make_workspace(paths.STUDIES / name, params)
    shared = [stream for stream in params["streams"] if stream not in studies[name].streams]
    run_module("dvc", "repro", "augment", *(f"features@{stream}" for stream in shared))
    links = [paths.VIDEOS.parent, paths.RECIPES.parent]
    for link in links + [place / stream for stream in shared for place in STREAM_STAGES.values()]:
        (folder / link).parent.mkdir(parents=True, exist_ok=True)
        (folder / link).symlink_to(link.absolute(), target_is_directory=True)

    own = [stream for stream in params["streams"] if stream not in shared]
    steps = [(stage, stream) for stream in own for stage in STREAM_STAGES]
    steps += [(stage, model) for model in params["models"] for stage in ("train", "evaluate")]
    project = str(Path.cwd())
    for stage, *arguments in [*steps, ("coverage",), ("report",)]:
        if stage == "report":
            print(f"\n{studies[name].title}\n", flush=True)
        run_module(f"stages.{stage}", *arguments, cwd=folder, PYTHONPATH=project, DVC_ROOT=project)


def _make_workspace(folder: Path, params: dict[str, Any]) -> Path:
    make_private_folder(folder.parent)
    shutil.rmtree(folder, ignore_errors=True)
    yaml, text = YAML(), io.BytesIO()
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(params, text)
    write_atomically(folder / PARAMS, text.getvalue())
    check_params(folder / PARAMS)
    return folder
