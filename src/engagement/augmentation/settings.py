"""Which clips get augmented copies, and how strong each augmentation is."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, ConfigDict, Field, NonNegativeInt, PositiveFloat

from engagement.runtime.settings import Settings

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
