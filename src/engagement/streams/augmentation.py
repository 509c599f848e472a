"""Choosing the clips to copy, and drawing a recipe for each copy."""

import hashlib
from collections import defaultdict
from typing import Annotated, Literal, get_args

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat

from engagement.runtime.errors import UserError
from engagement.runtime.settings import Settings
from engagement.streams.effects import Recipe

Kind = Literal["noise", "translate", "brightness", "blur", "flip", "elastic"]


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the lower bound first")
    return bounds


Range = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ascending)]


class AugmentSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    classes: list[str] | None = None
    minority_below: float = Field(0.5, gt=0, le=1)
    kinds: list[Kind] = Field(default_factory=lambda: list(get_args(Kind)))
    seed: NonNegativeInt = 0
    noise_share: float = Field(0.02, gt=0, le=1)
    max_shift: float = Field(0.1, gt=0, le=0.5)
    brightness: Range = (0.8, 1.2)
    contrast: Range = (0.8, 1.2)
    blur_sigma: Range = (0.5, 1.5)
    elastic_alpha: PositiveFloat = 50.0
    elastic_sigma: float = Field(5.0, gt=0, le=100)


class Copy(BaseModel, frozen=True):
    """An augmented copy of a clip, and the folds that may train on it."""

    clip_id: str
    folds: list[int]
    recipe: Recipe


def draw_recipe(kind: Kind, video_sha256: str, settings: AugmentSettings) -> Recipe:
    """Seeded by the video's content, so no other clip, name or order can change the draw."""
    digest = hashlib.sha256(f"{settings.seed} {kind} {video_sha256}".encode()).digest()
    seed = int.from_bytes(digest[:4])
    shift = -settings.max_shift, settings.max_shift
    ranges = {
        "noise": {"share": (settings.noise_share,) * 2},
        "translate": {"right": shift, "down": shift},
        "brightness": {"brightness": settings.brightness, "contrast": settings.contrast},
        "blur": {"sigma": settings.blur_sigma},
        "flip": {},
        "elastic": {"alpha": (settings.elastic_alpha,) * 2, "sigma": (settings.elastic_sigma,) * 2},
    }[kind]
    random = np.random.default_rng(seed)
    values = {name: float(random.uniform(*bounds)) for name, bounds in ranges.items()}
    return Recipe(kind=kind, seed=seed, values=values)


def minority_classes(training_labels: pd.Series, below: float) -> list[str]:
    """Classes with fewer clips than `below` times an even share."""
    counts = training_labels.value_counts()
    return sorted(counts.index[counts < below * counts.mean()])


def plan_copies(
    clips: pd.DataFrame, settings: AugmentSettings, max_copies: int | None
) -> list[Copy]:
    """Plan the copies for `clips`: a row per fold and clip, with its split, label and sha256.

    Each fold judges by its own training labels, since another fold's include its test labels.
    """
    if unknown := set(settings.classes or []) - set(clips.label):
        raise UserError(
            f"params.yaml: augment.classes names {sorted(unknown)}, but the dataset's classes are "
            f"{sorted(set(clips.label))}. Correct it, or set it to null to find the rare ones."
        )
    folds_of = defaultdict(list)
    for fold, training in clips[clips.split == "train"].groupby("fold"):
        chosen = settings.classes
        if chosen is None:
            chosen = minority_classes(training.label, settings.minority_below)
        for clip in training[training.label.isin(chosen)].itertuples():
            folds_of[clip.clip_id, clip.sha256].append(fold)
    kinds = list(dict.fromkeys(settings.kinds))[:max_copies]
    return [
        Copy(clip_id=clip_id, folds=folds, recipe=draw_recipe(kind, sha256, settings))
        for (clip_id, sha256), folds in sorted(folds_of.items())
        for kind in kinds
    ]
