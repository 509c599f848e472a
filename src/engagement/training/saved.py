"""The model folder: a description, and safetensors weights for each fold and seed."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from engagement.features.settings import StreamRecord
from engagement.models.settings import NetworkSettings
from engagement.runtime.errors import UserError

FORMAT_VERSION = 1
DESCRIPTION = "model.json"


class Member(BaseModel, frozen=True):
    """One trained network."""

    fold: int
    seed: int
    sha256: str
    temperature: float = Field(gt=0)
    # The epoch or the penalty that validation chose.
    chosen: dict[str, int | float]

    @property
    def file(self) -> str:
        return weights_file(self.fold, self.seed)


def weights_file(fold: int, seed: int) -> str:
    return f"fold{fold}-seed{seed}.safetensors"


class TrainedOn(BaseModel, frozen=True):
    preset: str
    synthetic: bool
    clips: int
    subjects: int
    training: dict[str, Any]


class SavedModel(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    classes: list[str] = Field(min_length=2)
    ordered: bool
    # From the first frame of the median training clip to its last.
    span_s: float = Field(ge=0)
    # The same for the dataset's longest clip.
    longest_span_s: float = Field(ge=0)
    streams: dict[str, StreamRecord] = Field(min_length=1)
    shapes: list[tuple[int, ...]]
    network: NetworkSettings
    person_baseline: bool
    parameters: int
    trained_on: TrainedOn
    members: list[Member] = Field(min_length=1)


def read_saved_model(folder: Path) -> SavedModel:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise UserError(f"{path} is missing. Name a model's folder, such as models/pooled.")
    try:
        description = json.loads(path.read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            raise UserError(f"{folder} was written by a newer engagement. Upgrade to use it.")
        return SavedModel.model_validate(description)
    except (ValueError, KeyError, TypeError) as error:
        if isinstance(error, ValidationError) and error.errors()[0]["type"] == "union_tag_invalid":
            raise UserError(
                f"{path} names a network that this installation lacks. Use the code of the "
                "project that trained it."
            ) from error
        raise damaged(path) from error


def damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is missing or damaged. Copy the model's folder again, or run `dvc checkout`."
    )
