"""The `dataset`, `splits` and `demo` sections of params.yaml."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, SerializeAsAny, StrictInt, field_validator, model_validator

from engagement.datasets.listing import READERS, ReaderSettings
from engagement.runtime.settings import Settings

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")

Text = Annotated[str, Field(min_length=1)]
Column = Annotated[StrictInt, Field(ge=1)] | Text


class Columns(Settings):
    """A table's columns, by header or by position from 1. The usual headers need no entry."""

    file: Column | None = None
    label: Column | None = None
    subject: Column | None = None
    split: Column | None = None
    start: Column | None = None
    end: Column | None = None
    rater: Column | None = None
    raters: list[Column] = Field(default_factory=list)  # each holds one rater's labels

    @model_validator(mode="after")
    def _check_raters(self) -> Self:
        if self.raters and (self.label or self.rater):
            raise ValueError("raters takes the place of label and rater, so remove those")
        return self


class LabelSettings(Settings):
    """What one target's labels mean."""

    # YAML reads the level 2 as a number, but every label is text here.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label_order: list[Text] = Field(default_factory=list)
    drop_labels: list[Text] = Field(default_factory=list)
    merge_labels: dict[Text, Annotated[list[Text], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    continuous: bool | None = None
    score_levels: dict[Text, float] = Field(default_factory=dict)  # each level's lowest score

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        kinds = self.continuous, self.score_levels, self.label_order or self.merge_labels
        if sum(map(bool, kinds)) > 1:
            raise ValueError(
                "choose one of continuous, score_levels, and label_order or merge_labels"
            )
        bounds = self.score_levels.values()
        if bounds and len(set(bounds)) < max(len(bounds), 2):
            raise ValueError(
                "score_levels needs two or more levels, each with its own lowest score"
            )
        return self


class TargetSettings(LabelSettings):
    """A further target. Its column's header is its name, unless `column` gives another."""

    column: Column | None = None


class DatasetSettings(LabelSettings):
    """Where the videos are, and how to read their labels."""

    root: Text = "data/demo"
    format: SerializeAsAny[ReaderSettings] | None = None  # `auto`
    clips: Literal["auto", "videos", "stills", "frames", "tables"] = "auto"
    frame_rate: float | None = Field(default=None, gt=0, le=1000)
    target: Text = "engagement"
    other_targets: dict[Text, TargetSettings] = Field(default_factory=dict)
    label_files: Text | Annotated[dict[Split, Text], Field(min_length=1)] | None = None
    sheet: Text | None = None
    columns: Columns = Columns()
    groups: list[Column] = Field(default_factory=list)  # the report gives scores by each of these
    intervals: bool | None = None
    window_s: float | None = Field(default=None, ge=0.1)
    pool: bool | None = None
    min_cover: float = Field(default=0.75, gt=0.5, le=1)
    consensus: Literal["auto", "majority", "unanimous", "median", "mean"] = "auto"
    min_raters: int = Field(default=1, ge=1)
    subject_pattern: Text | None = None
    split_names: dict[Text, Split] = Field(default_factory=dict)
    subset: Annotated[StrictInt, Field(ge=1)] | None = None  # people, for a first run
    max_left_out: float = Field(default=0.05, ge=0, le=1)

    @property
    def describes_table(self) -> bool:
        """Whether a setting that only the table reader uses is given."""
        return bool(self.label_files or self.sheet or self.columns != Columns())

    @field_validator("other_targets", mode="before")
    @classmethod
    def _spell_out_targets(cls, given: Any) -> Any:
        if isinstance(given, list):
            return {str(name): {} for name in given}
        return {k: v or {} for k, v in given.items()} if isinstance(given, dict) else given

    @field_validator("format", mode="before")
    @classmethod
    def _find_reader(cls, given: Any) -> Any:
        return None if given == "auto" else READERS.parse(given)

    @field_validator("subject_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        try:
            groups = re.compile(pattern or "").groups
        except re.error as error:
            raise ValueError(f"is not a regular expression: {error}") from error
        if groups > 1:
            raise ValueError("may capture one group, the subject; write the others as (?:...)")
        return pattern

    @model_validator(mode="after")
    def _check_format(self) -> Self:
        if self.describes_table and self.format and self.format.name in ("daisee", "folders"):
            raise ValueError(f"label_files, sheet and columns do not apply to {self.format.name}")
        if self.target in self.other_targets:
            raise ValueError(
                f"{self.target} is the default target, so remove it from other_targets"
            )
        if self.pool and not self.window_s:
            raise ValueError("pool needs window_s, the length of the windows in seconds")
        return self


class SplitSettings(Settings):
    """How clips are divided into train, validation and test."""

    folds: int = Field(default=1, ge=1)
    validation: float = Field(default=0.2, gt=0, lt=1)
    test: float = Field(default=0.2, gt=0, lt=1)
    seed: int = Field(default=0, ge=0)
    shuffle: bool = True

    @model_validator(mode="after")
    def _check_room_for_training(self) -> Self:
        if self.folds == 2:
            raise ValueError("folds is 1, or at least 3: to train, to validate and to test")
        if self.validation + self.test >= 1:
            raise ValueError("validation and test together must be below 1")
        return self


class DemoSettings(Settings):
    """The synthetic dataset."""

    seed: int = Field(default=0, ge=0)
    duration_s: float = Field(default=2.0, ge=0.5, le=60)
    fps: int = Field(default=15, ge=2, le=60)
