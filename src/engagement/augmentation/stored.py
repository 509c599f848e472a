"""Reading what the augment stage wrote."""

from pydantic import TypeAdapter

from engagement.augmentation.recipe import Copy
from engagement.project import paths


def read_copies() -> list[Copy]:
    return TypeAdapter(list[Copy]).validate_json(paths.RECIPES.read_bytes())
