"""Predicting many videos into one file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from engagement.recordings.files import prepare_folder, prepare_output, printable_path
from engagement.recordings.predictor import Predictor, predict_together
from engagement.runtime.errors import UserError
from engagement.runtime.files import write_json
from engagement.store.tables import write_table


def predict_to_file(
    predictors: dict[str, Predictor],
    videos: list[Path],
    out: Path,
    plots: Path | None,
    **options: Any,
) -> dict[Path, UserError]:
    """Write every readable video's windows as CSV or JSON, and return why the others failed.

    `options` are those of `Predictor.predict`. With several models, a column names each row's.
    """
    for predictor in predictors.values():
        predictor.check_options(
            predictor.sources(options.get("baseline", ())), options.get("reasons", 0)
        )
    is_csv, several = out.suffix.lower() == ".csv", len(predictors) > 1
    marks = ("end_s,label,face_rate", "end_s,score,face_rate") if is_csv else ('"face_rate":',)
    prepare_output(out, (".csv", ".json"), mark=marks)
    if plots:
        prepare_folder(plots)
    tables, failures = [], {}
    try:
        for video in videos:
            try:
                answers = predict_together(list(predictors.values()), video, **options)
            except UserError as error:
                failures[video] = error
                continue
            for (name, predictor), windows in zip(predictors.items(), answers, strict=True):
                answered = windows["label" if predictor.model.classes else "score"].count()
                shown = printable_path(video) + f", {name}" * several
                print(f"{shown}: {answered} of {len(windows)} windows have a face")
                if several:
                    windows.insert(1, "model", name)
                    windows.insert(2, "target", predictor.model.target)
                tables.append(windows)
                if plots:
                    from engagement.recordings.pictures import picture_file
                    from engagement.recordings.timelines import save_timeline

                    file = picture_file(plots, video, f"-{name.replace('/', '-')}" * several)
                    save_timeline(file, video, windows, predictor.model)
                    print(f"  drawn in {printable_path(file)}")
    finally:  # an interrupted batch keeps its finished videos
        if tables:
            table = pd.concat(tables, ignore_index=True)
            if is_csv:
                write_table(out, table)
            else:
                write_json(out, json.loads(table.to_json(orient="records")))
    return failures
