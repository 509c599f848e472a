"""Predicting many videos into one file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from engagement.datasets.clip import open_footage
from engagement.recordings.attendance import faces_in_words
from engagement.recordings.files import (
    output_file,
    prepare_folder,
    prepare_output,
    printable_path,
)
from engagement.recordings.predictor import Prediction, Predictor, predict_together
from engagement.recordings.summaries import summarise
from engagement.runtime.errors import UserError
from engagement.runtime.files import write_json
from engagement.store.tables import write_table


def predict_to_file(
    predictors: dict[str, Predictor],
    videos: list[Path],
    out: Path,
    *,
    plots: Path | None = None,
    annotate: Path | None = None,
    summary: Path | None = None,
    **options: Any,
) -> dict[Path, UserError]:
    """Write every readable video's windows as CSV or JSON, and return why the others failed.

    `plots` and `annotate` are folders, and `summary` is a CSV file. `options` are those of
    `Predictor.predict`. With several models, a column names each row's.
    """
    for predictor in predictors.values():
        predictor.check_options(
            predictor.sources(options.get("baseline", ())), options.get("reasons", 0)
        )
    is_csv, several = out.suffix.lower() == ".csv", len(predictors) > 1
    marks = ("end_s,label,face_rate", "end_s,score,face_rate") if is_csv else ('"face_rate":',)
    prepare_output(out, (".csv", ".json"), mark=marks)
    if summary:
        if summary.resolve() == out.resolve():
            raise UserError(f"{out} is named for both the windows and the summary. Rename one.")
        prepare_output(summary, (".csv",), mark="person,from_s,to_s,present,still")
    for folder in filter(None, (plots, annotate)):
        prepare_folder(folder)
    tables, summaries, failures = [], [], {}
    try:
        for video in videos:
            try:
                predictions = predict_together(list(predictors.values()), video, **options)
                for (name, predictor), found in zip(predictors.items(), predictions, strict=True):
                    print(f"{printable_path(video)}{f', {name}' * several}: {_in_words(found)}")
                    which = {"model": name, "target": predictor.model.target} if several else {}
                    tables.append(_with_columns(found.windows, 1, which))
                    if summary:
                        people = summarise(found.windows, predictor.model)
                        summaries.append(
                            _with_columns(people, 0, {"video": printable_path(video), **which})
                        )
                    ending = f"-{name.replace('/', '-')}" * several
                    _draw(video, ending, predictor, found, plots, annotate)
            except UserError as error:
                failures[video] = error
    finally:  # an interrupted batch keeps its finished videos
        if tables:
            table = pd.concat(tables, ignore_index=True)
            if is_csv:
                write_table(out, table)
            else:
                write_json(out, json.loads(table.to_json(orient="records")))
        if summary and summaries:
            write_table(summary, pd.concat(summaries, ignore_index=True))
    return failures


def _in_words(found: Prediction) -> str:
    people, statuses = len(found.attendance.living), found.windows.status
    unit = "rows" if found.windows.person.nunique() > 1 else "windows"
    words = faces_in_words(people, (statuses == "ok").sum(), len(statuses), unit)
    stills = (statuses == "still").sum()
    return words + f", and {stills} a still picture" * bool(stills)


def _with_columns(table: pd.DataFrame, place: int, constants: dict[str, Any]) -> pd.DataFrame:
    order = [*table.columns[:place], *constants, *table.columns[place:]]
    return table.assign(**constants)[order]


def _draw(
    video: Path,
    ending: str,
    predictor: Predictor,
    found: Prediction,
    plots: Path | None,
    annotate: Path | None,
) -> None:
    """Matplotlib is imported only if it is needed, since it is slow to load."""
    (windows, attendance), model = found, predictor.model
    numbers = attendance.numbers()
    if plots:
        from engagement.recordings.timelines import save_timeline

        file = output_file(plots, video, f"{ending}.png")
        faces = {numbers[key]: face for key, face in attendance.census.thumbnails.items()}
        save_timeline(file, video, windows, model, faces)
        print(f"  drawn in {printable_path(file)}")
    if annotate:
        from engagement.recordings.overlay import save_annotated

        file = output_file(annotate, video, f"{ending}-annotated.mp4")
        people = {number: attendance.person(key) for key, number in numbers.items()}
        save_annotated(
            file, open_footage(video, frame_rate=model.frame_rate), windows, model, people
        )
        print(f"  annotated in {printable_path(file)}")
