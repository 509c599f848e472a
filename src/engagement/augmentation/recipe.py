"""A recipe: everything needed to make the same augmented copy again."""

from pydantic import BaseModel


class Recipe(BaseModel, frozen=True):
    kind: str
    seed: int
    values: dict[str, float]


class Copy(BaseModel, frozen=True):
    """An augmented copy of a clip, and the folds that may train on it."""

    clip_id: str
    folds: list[int]
    recipe: Recipe
