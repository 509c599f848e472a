"""The settings for commands that work both inside a project and outside one."""

from pathlib import Path

from engagement.inference.streams import Stream, make_stream
from engagement.project.check import Params, check_params
from engagement.project.params import PARAMS
from engagement.project.template import template_folder
from engagement.runtime.environment import find_project


def params_file() -> Path | None:
    """The project's params.yaml, or one in this folder that no other DVC pipeline owns."""
    if project := find_project():
        return project / PARAMS
    return PARAMS if PARAMS.exists() and not Path("dvc.yaml").exists() else None


def find_params() -> Params:
    """Without such a file, the papers' settings."""
    if file := params_file():
        return check_params(file)
    return check_params(template_folder() / PARAMS).model_copy(update={"preset": "paper"})


def feature_streams(params: Params, weights: Path | None) -> dict[str, Stream]:
    return {
        name: make_stream(stream, getattr(params.faces, stream.crop), weights)
        for name, stream in params.resolved_streams().items()
        if stream.backbone
    }


def pixel_streams(params: Params) -> dict[str, Stream]:
    """Every stream, up to the point where a backbone would see it."""
    return {
        name: make_stream(
            stream.model_copy(update={"backbone": None}), getattr(params.faces, stream.crop), None
        )
        for name, stream in params.resolved_streams().items()
    }
