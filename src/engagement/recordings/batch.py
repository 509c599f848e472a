"""Predicting many videos into one file."""

import json
from pathlib import Path

import pandas as pd

from engagement.recordings.files import prepare_folder, prepare_output
from engagement.recordings.predictor import Predictor
from engagement.runtime.errors import UserError
from engagement.runtime.files import write_json
from engagement.store.tables import write_table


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
    prepare_output(
        out, (".csv", ".json"), mark="start_s,end_s,label" if _is_csv(out) else '"face_rate"'
    )
    if plots:
        prepare_folder(plots)
    tables, failures = [], {}
    try:
        for video in videos:
            try:
                windows = predictor.predict(video, stride_s=stride_s, whole=whole)
            except UserError as error:
                failures[video] = error
                continue
            tables.append(windows)
            print(f"{video}: {windows.label.count()} of {len(windows)} windows have a face")
            if plots:
                from engagement.recordings.pictures import picture_file
                from engagement.recordings.timelines import save_timeline

                save_timeline(file := picture_file(plots, video), video, windows, predictor.model)
                print(f"  drawn in {file}")
    finally:  # an interrupted batch keeps its finished videos
        if tables:
            table = pd.concat(tables, ignore_index=True)
            if _is_csv(out):
                write_table(out, table)
            else:
                write_json(out, json.loads(table.to_json(orient="records")))
    return failures


def _is_csv(file: Path) -> bool:
    return file.suffix.lower() == ".csv"
