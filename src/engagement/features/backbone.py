"""A frozen backbone, named by everything that decides its features."""

from pathlib import Path

from pydantic import BaseModel, Field

from engagement.runtime.environment import cache_folder
from engagement.runtime.files import hash_file
from engagement.runtime.weights import find_weights


class Backbone(BaseModel, frozen=True):
    name: str
    size: int
    grid: int
    layer: int | None
    weights_sha256: str
    # Places differ between machines, so they stay out of cache keys.
    weights: Path = Field(exclude=True)
    cache: Path = Field(exclude=True)


def find_backbone(
    name: str,
    size: int,
    *,
    grid: int = 0,
    layer: int | None = None,
    weights_folder: Path | None = None,
) -> Backbone:
    weights = find_weights(name, weights_folder)
    return Backbone(
        name=name,
        size=size,
        grid=grid,
        layer=layer,
        weights_sha256=hash_file(weights),
        weights=weights,
        cache=cache_folder(),
    )
