"""Predicting many videos into one file."""

import json
from pathlib import Path

import pandas as pd

from engagement.inference.inputs import distinct_stems
from engagement.inference.predicting import Predictor
from engagement.runtime.errors import UserError
from engagement.runtime.files import write_json
from engagement.storage.tables import write_table


def predict_to_file(
    predictor: Predictor,
    videos: list[Path],
    out: Path,
    plots: Path | None,
    *,
    stride_s: float | None,
    whole: bool,
) -> dict[Path, UserError]:
    """Write every readable video's windows as CSV or JSON, and return why the others failed."""
    out.parent.mkdir(parents=True, exist_ok=True)  # fails now rather than after the work
    tables, failures = [], {}
    try:
        for video, name in distinct_stems(videos).items():
            try:
                windows = predictor.predict(video, stride_s=stride_s, whole=whole)
            except UserError as error:
                failures[video] = error
                continue
            tables.append(windows)
            print(f"{video}: {windows.label.count()} of {len(windows)} windows have a face")
            if plots:
                from engagement.inference.pictures import save_timeline

                save_timeline(plots / f"{name}.png", windows, predictor.model)
    finally:  # an interrupted batch keeps its finished videos
        if tables:
            table = pd.concat(tables, ignore_index=True)
            if out.suffix.lower() == ".json":
                write_json(out, json.loads(table.to_json(orient="records")))
            else:
                write_table(out, table)
    return failures
