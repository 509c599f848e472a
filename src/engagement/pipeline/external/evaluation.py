"""`engagement evaluate`: from a dataset and a model to metrics, predictions and a report."""

import json
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from engagement.datasets.audit import describe_audit
from engagement.datasets.checks import check_videos
from engagement.datasets.index import index_dataset
from engagement.datasets.names import printable, some
from engagement.datasets.settings import DatasetSettings
from engagement.datasets.sources.clips import clips_of
from engagement.evaluation.metrics import describe_model, score_answered, score_split
from engagement.evaluation.report.files import FIGURES, may_name_people, report_files
from engagement.evaluation.report.results import External, ModelResults, Results
from engagement.evaluation.report.shortcuts import folds_within
from engagement.evaluation.testing import predict_tests
from engagement.models.marks import recognise
from engagement.models.saved import SavedModel, check_is_current, intact_weights, read_saved_model
from engagement.pipeline.external.arrays import read_inputs
from engagement.pipeline.external.classes import combine_answers, map_labels, merge_classes
from engagement.pipeline.params import load_yaml
from engagement.pipeline.stages.provenance import running_device, running_versions
from engagement.recordings.files import may_replace, prepare_folder
from engagement.runtime.devices import devices
from engagement.runtime.errors import UserError
from engagement.runtime.files import keep_from_git, write_atomically, write_json
from engagement.runtime.settings import validate
from engagement.store.tables import as_csv
from engagement.training.examples import Reader

METRICS, PREDICTIONS, PAGE = "metrics.json", "predictions.csv", "report.html"
OUTPUTS = (METRICS, PREDICTIONS, PAGE, "comparison.md", "comparison.tex", "methods.md", FIGURES)
# A key that only this command's metrics have.
SEEN = "clips_seen_in_training"


@dataclass(frozen=True)
class Request:
    """The arguments of `engagement.evaluate`."""

    root: Path
    model: Path
    out: Path
    settings: Path | None
    labels: dict[str, str]
    merge: dict[str, str]
    groups: list[str]
    split: str | None
    include_seen: bool
    weights: Path | None
    plugins: list[Path]

    @property
    def dropped(self) -> list[str]:
        return [label for label, name in self.labels.items() if not name]


def evaluate_on_dataset(request: Request) -> dict[str, Any]:
    model = read_saved_model(request.model, request.plugins)
    for member in model.members:  # now, and not after hours of features
        intact_weights(request.model, member)
    check_is_current(request.model, model)
    task, renamed = merge_classes(model.task, request.merge)
    _check_output(request)
    streams = {name: stream.with_weights(request.weights) for name, stream in model.streams.items()}
    index = index_dataset(request.root, _dataset_settings(request, model), None, check_videos)
    print(describe_audit(index.audit, full=False))
    if bool(index.classes) != bool(task.classes):
        kinds = ("a continuous score", "classes")
        raise UserError(
            f"{request.model} predicts {kinds[bool(task.classes)]}, but {request.root} is read as "
            f"{kinds[bool(index.classes)]}. Correct `continuous` or `score_levels` in --settings."
        )
    kept = {label: name for label, name in request.labels.items() if name}
    # A declared level that has no clip needs no class.
    used = [name for name in index.classes if index.audit.by_class[name] or name in kept]
    mapping = map_labels(used, kept, renamed)
    clips = index.videos.merge(index.labels[["clip_id", "subject", "label"]]).merge(index.folds)
    clips["split"] = [index.given_splits.get(clip, "") for clip in clips.clip_id]
    clips, overlap = _without_seen(clips, model, request)
    if task.classes:
        clips["label"] = clips.label.map(mapping)
    _check_movement(clips, model, request)

    inputs = read_inputs(streams, clips_of(request.root.absolute(), clips, index.tables))
    tests = clips[["fold", "clip_id", "split", "subject", "label"]].assign(split="test")
    # Every member answers for every clip. No label is read, but each must be one of the model's.
    unlabelled = tests.assign(label=next(iter(model.classes), 0))
    asked = pd.concat(unlabelled.assign(fold=fold) for fold in {m.fold for m in model.members})
    reader = Reader.on(torch.device(devices()[0]), inputs.sources)
    answers, reasons = predict_tests(request.model, model, reader, asked)
    # A model's folder has the mean of its training scores, but not its commonest class.
    training_mean = np.mean([member.offset for member in model.members])
    tests = tests.assign(
        majority=task.baseline(tests.label) if task.classes else training_mean, seed=0
    ).join(combine_answers(answers, renamed), on="clip_id")
    tests["face_rate"] = tests.clip_id.map(inputs.face_rates)

    familiar = int(clips.familiar.sum())
    metrics = describe_model(model) | {
        "synthetic": model.trained_on.synthetic or index.audit.synthetic,
        SEEN: overlap,
        **({"subset": model.trained_on.subset} if model.trained_on.subset else {}),
        "clips_of_seen_people": None if overlap is None else familiar,
        "clips": len(tests),
        "clips_left_out": len(index.audit.left_out) + len(index.labels) - len(tests),
        "test": score_split(tests, task),
        "test_with_face": score_answered(tests, task),
    }
    del metrics["people_kept_apart"]  # that describes the model's own splits
    external = External(
        warning=_warning(overlap, familiar, request),
        notes=_notes(request, mapping, renamed, overlap, clips, model),
        device=running_device(),
        versions=running_versions(),
        features_made_on=inputs.made_on,
    )
    if external.warning:
        warnings.warn(external.warning, stacklevel=3)
    ratings = index.ratings
    if task.classes:
        ratings = ratings.assign(label=ratings.label.map(mapping)).dropna()
    name = printable(request.model.resolve().name)
    own = ModelResults(
        metrics,
        description=model.model_dump(mode="json"),
        tests=tests,
        curves=pd.DataFrame(),
        reasons=reasons[:0] if request.merge else reasons,
    )
    results = Results(
        model.target or next(iter(index.targets)),
        task.classes,
        task.ordered,
        index.audit,
        models={name + " (person baseline)" * model.person_baseline: own},
        ratings=ratings,
        folds=folds_within(tests, clips.sha256),
        traits=index.traits,
        face_rates={"": pd.Series(inputs.face_rates)},
        external=external,
    )
    metrics["intervals"] = _intervals(results)
    metrics["shortcuts"] = [check.trait for check in results.shortcuts.checks if check.is_flagged]
    _write(request.out, metrics, report_files([results]) | {PREDICTIONS: as_csv(tests)})
    return metrics


def _dataset_settings(request: Request, model: SavedModel) -> DatasetSettings:
    """The project's own settings describe another dataset, so they do not apply."""
    section: Any = {}
    if request.settings:
        if not request.settings.is_file():
            raise UserError(f"{request.settings} is not a file. Correct --settings.")
        values = load_yaml(request.settings)
        section = values.get("dataset") if isinstance(values, dict) else None
        if not isinstance(section, dict):
            raise UserError(
                f"{request.settings} has no `dataset` section. Add one, as in params.yaml."
            )
    # A model of boredom must not be scored on a column of engagement.
    implied: dict[str, Any] = {"target": model.target} if model.target else {}
    implied |= {} if model.classes or section.get("score_levels") else {"continuous": True}
    given = implied | section | ({"groups": request.groups} if request.groups else {})
    dataset: DatasetSettings = validate(
        DatasetSettings, given, request.settings or Path("--group"), under="dataset"
    )
    return dataset.model_copy(update={"drop_labels": dataset.drop_labels + request.dropped})


def _without_seen(
    clips: pd.DataFrame, model: SavedModel, request: Request
) -> tuple[pd.DataFrame, int | None]:
    """The clips of the chosen split, and how many of them the model has seen, if it can tell.

    A clip is `familiar` if it shares its recording or its subject with one that was trained on.
    """
    marks = model.trained_on.marks
    found = recognise(clips, marks or {}, model.members[0].sha256)
    known_people = set(clips.subject[found.known_source]) - {""}
    clips = clips.assign(
        seen=found.seen,
        familiar=~found.seen & (found.known_source | clips.subject.isin(known_people)),
    )
    if request.split:
        if not (given := sorted(set(clips.split) - {""})):
            raise UserError(f"{request.root} has no splits. Leave --split out to score every clip.")
        if request.split not in given:
            raise UserError(
                f"{request.root} has no {request.split} split. Choose from "
                f"{some(given)}, or leave --split out."
            )
        clips = clips[clips.split == request.split]
    if clips.seen.all() and not request.include_seen:
        raise UserError(
            f"{request.model} was trained on all {len(clips):,} clips of {request.root}, so they "
            "cannot test it. Name another dataset, or add --include-seen to score them anyway."
        )
    seen = None if marks is None else int(clips.seen.sum())
    return clips[request.include_seen | ~clips.seen].reset_index(drop=True), seen


def _check_movement(clips: pd.DataFrame, model: SavedModel, request: Request) -> None:
    if (
        model.span_s
        and not clips.span_s.any()
        and any(s.frames > 1 for s in model.streams.values())
    ):
        raise UserError(
            f"{request.root} holds single pictures, which {request.model} would take for people "
            "who never move. Use a model that was trained on stills."
        )


def _warning(seen: int | None, familiar: int, request: Request) -> str:
    if seen is None:
        return "This model does not record its training clips, so check that none of them is here."
    sentences, causes = [], []
    if seen and request.include_seen:
        causes.append(f"{seen:,} of the clips")
    elif seen:
        sentences.append(f"The model was trained on {seen:,} of the dataset's clips, now left out.")
    if familiar:
        others = "other clips" if seen else "clips"
        causes.append(f"the person or the recording in {familiar:,} of the {others}")
    if causes:
        sentences.append(
            f"SCORES MAY BE TOO HIGH: the model was trained on {', and on '.join(causes)}."
        )
    return " ".join(sentences)


def _notes(
    request: Request,
    mapping: dict[str, str],
    renamed: dict[str, str],
    seen: int | None,
    clips: pd.DataFrame,
    model: SavedModel,
) -> list[str]:
    """Sentences for the methods paragraph."""
    notes = [f"Only its {request.split} split was used."] * bool(request.split)
    if seen == 0:
        notes.append("No clip was an exact copy of one that the model was trained on.")
    if joined := [f"{old} as {new}" for old, new in renamed.items() if old != new]:
        notes.append(f"The model's classes were counted so: {', '.join(joined)}.")
    if mapped := [f"{old} as {new}" for old, new in mapping.items() if new != old]:
        notes.append(f"The dataset's labels were counted so: {', '.join(mapped)}.")
    if request.dropped:
        notes.append(f"Clips with these labels were left out: {', '.join(request.dropped)}.")
    if model.span_s:
        notes.append(
            f"The median clip lasts {clips.span_s.median():.1f} s, and in training it lasted "
            f"{model.span_s:.1f} s."
        )
    return notes


def _intervals(results: Results) -> dict[str, list[float]] | None:
    if results.comparison.why_no_intervals:
        return None
    scores = results.comparison.scores[next(iter(results.models))]
    return {name: np.round(own.interval or (), 4).tolist() for name, own in scores.items()}


def _check_output(request: Request) -> None:
    out = request.out
    if out.resolve().is_relative_to(request.root.resolve()):
        raise UserError(
            f"{out} lies inside the dataset, where the predictions would be taken for a label "
            "table. Write them elsewhere."
        )
    is_ours = (out / METRICS).is_file() and may_replace(out / METRICS, json.dumps(SEEN))
    if not is_ours and (taken := [name for name in OUTPUTS if (out / name).exists()]):
        raise _not_ours(out / taken[0])
    prepare_folder(out)


def _clear_figures(out: Path, wanted: list[str]) -> None:
    """Remove the figures that the earlier metrics list. No other file may be in the way."""
    earlier = []
    with suppress(FileNotFoundError, ValueError):
        earlier = json.loads((out / METRICS).read_bytes()).get(FIGURES, [])
    prepare_folder(folder := out / FIGURES)
    for name in wanted:
        if name not in earlier and (folder / name).exists():
            raise _not_ours(folder / name)
    for file in list(folder.iterdir()):
        if file.name in earlier:
            file.unlink()


def _not_ours(path: Path) -> UserError:
    return UserError(
        f"{path} exists, and is not an earlier output of this command. Choose another folder."
    )


def _write(out: Path, metrics: dict[str, Any], files: dict[str, bytes]) -> None:
    """Only this command's own files are replaced, since the folder may hold the user's too."""
    metrics[FIGURES] = [Path(name).name for name in files if name.startswith(f"{FIGURES}/")]
    _clear_figures(out, metrics[FIGURES])
    write_json(out / METRICS, metrics)
    for name, content in files.items():
        if name == PREDICTIONS or may_name_people(name):
            keep_from_git(out / name)
        write_atomically(out / name, content)
    print(f"\n{files['comparison.md'].decode()}\nThe report is {out.absolute() / PAGE}")
