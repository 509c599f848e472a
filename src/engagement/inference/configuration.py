"""The settings for commands that work both inside a project and outside one."""

from engagement.project.check import Params, check_params
from engagement.project.params import PARAMS
from engagement.project.template import template_folder


def find_params() -> Params:
    """This project's params.yaml or, outside a project, the papers' settings."""
    if PARAMS.exists():
        return check_params()
    return check_params(template_folder() / PARAMS).model_copy(update={"preset": "paper"})
