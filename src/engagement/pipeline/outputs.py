"""Reading what the index stage wrote."""

from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.runtime.environment import project_folder
from engagement.store.tables import read_table


class TargetFacts(BaseModel, frozen=True):
    classes: list[str]  # empty for a continuous score
    ordered: bool


class DatasetFacts(BaseModel, frozen=True):
    """What may be said of a dataset without naming a clip or a person."""

    target: str  # the default one's name
    targets: dict[str, TargetFacts]  # the default one too
    synthetic: bool
    left_out: dict[str, int]
    subset: int | None = None


def read_facts() -> DatasetFacts:
    return DatasetFacts.model_validate_json(paths.DATASET.read_bytes())


def read_labelled_folds() -> pd.DataFrame:
    """A row for each fold and clip: fold, clip_id, split, subject, label, and label_<target>."""
    return read_table(paths.FOLDS, numbers="fold").merge(read_table(paths.LABELS), on="clip_id")


def read_ratings() -> pd.DataFrame:
    """A row for each clip and rater of the default target: clip_id, rater, label."""
    return read_table(paths.RATINGS)


def read_traits() -> pd.DataFrame:
    """A row for each clip: clip_id, the traits as numbers or NaN, and group_<column> as text."""
    return read_table(paths.TRAITS, numbers="(?!clip_id|group_).*")


def read_videos() -> pd.DataFrame:
    """A row for each clip: clip_id, path below the dataset's root, sha256, span_s.

    Then come start_s, end_s and frame_rate, which are NaN where they do not apply, and box: the
    left, top, right and bottom of the person who is meant, with spaces between, or else empty.
    """
    return read_table(paths.VIDEOS, numbers="span_s|start_s|end_s|frame_rate")


def dataset_root(params: Params) -> Path:
    """No param of the later stages: hashes say what the videos are, so a move changes nothing."""
    root = Path(params.look_up("dataset.root"))
    # A queued experiment's copy of the project lacks the ignored link to the dataset.
    return root.absolute() if root.exists() else project_folder() / root
