"""Reading what the index stage wrote."""

from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.runtime.environment import project_folder
from engagement.store.tables import read_table


class DatasetFacts(BaseModel, frozen=True):
    """What may be said of a dataset without naming a clip or a person."""

    classes: list[str]
    ordered: bool
    synthetic: bool
    left_out: dict[str, int]


def read_facts() -> DatasetFacts:
    return DatasetFacts.model_validate_json(paths.DATASET.read_bytes())


def read_labelled_folds() -> pd.DataFrame:
    """A row for each fold and clip: fold, clip_id, split, subject, label."""
    return read_table(paths.FOLDS, numbers="fold").merge(read_table(paths.LABELS), on="clip_id")


def read_videos() -> pd.DataFrame:
    """A row for each clip: clip_id, path below the dataset's root, sha256, span_s."""
    return read_table(paths.VIDEOS, numbers="span_s")


def dataset_root(params: Params) -> Path:
    """No param of the later stages: hashes say what the videos are, so a move changes nothing."""
    root = Path(params.look_up("dataset.root"))
    # A queued experiment's copy of the project lacks the ignored link to the dataset.
    return root.absolute() if root.exists() else project_folder() / root
