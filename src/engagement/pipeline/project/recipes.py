"""The packaged models, each with the streams that it needs, and putting them into params.yaml."""

import io
from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML, CommentedMap

from engagement.pipeline.params import PARAMS, load_yaml
from engagement.pipeline.project.template import template_folder
from engagement.runtime.errors import UserError
from engagement.runtime.files import write_atomically
from engagement.runtime.settings import validate

RECIPES = "recipes.yaml"
SECTIONS = ("faces", "streams", "models")


def read_recipes() -> dict[str, dict[str, Any]]:
    """The `faces`, `streams` and `models` of the default params.yaml and of recipes.yaml."""
    files = [_yaml().load(template_folder() / name) for name in (PARAMS, RECIPES)]
    return {
        part: {k: v for file in files for k, v in file.get(part, {}).items()} for part in SECTIONS
    }


def with_recipes(params: bytes, names: Iterable[str], *, alone: bool = False) -> bytes:
    """A params.yaml with these models added, or with them `alone`. Its comments stay."""
    values, recipes, names = _yaml().load(params), read_recipes(), list(names)
    if unknown := [name for name in names or [""] if name not in recipes["models"]]:
        raise UserError(
            f"There is no recipe {unknown[0]!r}. Choose from {', '.join(recipes['models'])}."
        )
    for part in SECTIONS:
        if not isinstance(values.get(part), dict) or (alone and part != "faces"):
            values[part] = CommentedMap()
    models, order = values["models"], load_yaml(template_folder() / RECIPES)["order"]
    for name in sorted(names, key=order.index):
        if name not in models:  # it goes before the first model that takes longer
            dearer = order[order.index(name) + 1 :]
            place = next((n for n, other in enumerate(models) if other in dearer), len(models))
            models.insert(place, name, recipes["models"][name])
        add_missing(values, recipes, models[name])
    text = io.BytesIO()
    _yaml().dump(values, text)
    return text.getvalue()


def add_missing(params: dict[str, Any], recipes: dict[str, Any], model: dict[str, Any]) -> None:
    """Give `params` the packaged streams and detectors that it lacks for this model."""
    for name in model.get("streams", []):
        if name not in params["streams"] and name in recipes["streams"]:
            crop = params["streams"].setdefault(name, recipes["streams"][name])["crop"]
            params["faces"].setdefault(crop, recipes["faces"][crop])


def add_recipes(names: list[str]) -> list[str]:
    """Add the models that params.yaml lacks, and return their names."""
    present = validate(dict, load_yaml(PARAMS), PARAMS).get("models") or {}
    write_atomically(PARAMS, with_recipes(PARAMS.read_bytes(), names))
    return [name for name in names if name not in present]


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    yaml.representer.add_representer(
        type(None), lambda own, _: own.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml
