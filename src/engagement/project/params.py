"""Reading params.yaml one key at a time, so that a stage's params are plain to see."""

from functools import cache
from pathlib import Path
from typing import Any, TypeVar, overload

from ruamel.yaml import YAML, YAMLError

from engagement.runtime.errors import UserError
from engagement.runtime.settings import validate

PARAMS = Path("params.yaml")
Value = TypeVar("Value")


def load_yaml(path: Path) -> Any:
    """Parse as DVC does: PyYAML would read 1e-3 as text."""
    try:
        return YAML(typ="safe", pure=True).load(path)
    except FileNotFoundError as error:
        raise UserError(
            f"{path} is missing. Run this in a project's folder; `engagement init` makes one."
        ) from error
    except YAMLError as error:
        raise UserError(f"{path} is not valid UTF-8 YAML: {error}") from error


@cache
def _load_params(path: Path) -> Any:
    return load_yaml(path)


@overload
def read_param(key: str, kind: type[Value]) -> Value: ...
@overload
def read_param(key: str, kind: Any) -> Any: ...
def read_param(key: str, kind: Any) -> Any:
    """The value at a dotted key, validated as `kind`."""
    value = _load_params(PARAMS.absolute())
    for part in key.split("."):
        if not isinstance(value, dict) or part not in value:
            raise UserError(f"{PARAMS} has no {key}. Add it.")
        value = value[part]
    return validate(kind, value, PARAMS, under=key)
