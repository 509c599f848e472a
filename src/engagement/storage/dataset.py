"""Reading what the index stage wrote."""

import pandas as pd
from pydantic import BaseModel

from engagement.project import paths
from engagement.storage.tables import read_table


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
