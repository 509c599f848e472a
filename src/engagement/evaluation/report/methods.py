"""A methods paragraph, from the audit and from what each model's folder recorded of its run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from engagement.evaluation.report.comparison import RESAMPLES
from engagement.evaluation.report.results import SUBSET, SYNTHETIC, Results
from engagement.evaluation.report.shortcuts import MAX_P_VALUE, SHUFFLES

LOSSES = {
    "cross_entropy": "cross-entropy",
    "squared_error": "squared error",
    "ordinal": "an ordinal loss",
}
CRITERIA = {"macro_f1": "macro-F1", "auc": "AUC"}
OPTIMIZERS = {"adamw": "AdamW", "sgd": "SGD"}


def describe_methods(results: Results) -> str:
    descriptions = {name: model.description for name, model in results.models.items()}
    streams = {
        name: own for model in descriptions.values() for name, own in model["streams"].items()
    }
    sentences = [
        *_data(results),
        *(results.external.notes if results.external else _splits(results)),
        *(_stream(name, stream) for name, stream in streams.items()),
        *(text for name, own in descriptions.items() for text in _model(name, own, results)),
        *_scoring(results),
        *_software(results),
    ]
    return " ".join(filter(None, sentences))


def _listed(items: Iterable[Any], last: str = "and") -> str:
    *first, final = map(str, items)
    return f"{', '.join(first)} {last} {final}" if first else final


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def _size(clips: pd.DataFrame) -> str:
    people = len(set(clips.subject) - {""})
    return counted(len(clips), "clip") + f" of {counted(people, 'person', 'people')}" * bool(people)


def _data(results: Results) -> list[str]:
    audit, clips = results.audit, results.folds.drop_duplicates("clip_id")
    if results.classes:
        counts = clips.label.value_counts()
        used = [f"{name} ({counts[name]:,})" for name in results.classes if name in counts]
        nouns = ("ordered level", "") if results.ordered else ("class", "classes")
        scale = f"{counted(len(used), *nouns)}: {_listed(used)}"
        if unused := [name for name in results.classes if name not in counts]:
            scale += f". An answer could also be {_listed(unused, 'or')}, which no clip had"
    else:
        scores = clips.label.astype(float)
        scale = f"a continuous score from {scores.min():g} to {scores.max():g}"
    source = "The official DAiSEE release" if audit.official_daisee else "The dataset"
    if audit.subset:
        source = "A subset of the dataset"
    left_out = [f"{count:,} {reason}" for reason, count in audit.left_out_counts().items() if count]
    sentences = [results.warning if results.external else SYNTHETIC * audit.synthetic]
    sentences.append(SUBSET * bool(audit.subset))
    sentences.append(f"{source} gave {_size(clips)}, labelled with {scale}.")
    if left_out:
        sentences.append(f"Further clips were left out: {_listed(left_out)}.")
    if audit.alpha is not None and len(results.ratings):
        sentences.append(
            f"Its {audit.raters} raters agreed at a Krippendorff's alpha of {audit.alpha:.2f} "
            f"({audit.alpha_level})."
        )
    return sentences


def _splits(results: Results) -> list[str]:
    folds = results.folds
    apart = (
        "No person was in two splits."
        if results.audit.has_subjects
        else "The dataset names no subjects, so one person may be in several splits."
    )
    if (count := folds.fold.nunique()) > 1:
        return [
            f"Models were cross-validated in {count} folds, each of which tested on one part of "
            f"the data, validated on the next and trained on the rest. {apart}"
        ]
    train, validation, test = (
        _size(folds[folds.split == s]) for s in ("train", "validation", "test")
    )
    return [
        f"Models were trained on {train}, validated on {validation} and tested on {test}. {apart}"
    ]


def _options(settings: Mapping[str, Any]) -> str:
    """A registered part's name, and its settings in brackets."""
    given = [
        f"{key} {_value(value)}"
        for key, value in settings.items()
        if key != "name" and value not in (None, [], {})
    ]
    name = settings.get("name", "")
    return f"{name} ({'; '.join(given)})".strip() if given else str(name)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return _options(value)
    if isinstance(value, list):
        return ", ".join(map(_value, value))
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


def _stream(name: str, stream: Mapping[str, Any]) -> str:
    encoder, steps = stream["encoder"], [f"took {counted(stream['frames'], 'frame')} of each clip"]
    if stream["detector"]:
        steps.append(f"followed the face with the detector {_options(stream['detector'])}")
    pictures = "crops" if stream["detector"] else "whole frames"
    pictures += f" of {stream['size']}×{stream['size']} pixels"
    pictures += f" with a margin of {stream['margin']:g}" * bool(stream["margin"])
    match encoder["name"]:
        case "timm":
            rest = {
                key: own for key, own in encoder.items() if own and key not in ("name", "backbone")
            }
            backbone = _options({"name": encoder["backbone"], **rest})
            steps.append(f"encoded {pictures} with the frozen backbone {backbone}")
        case "pixels":
            steps.append(f"gave the network {pictures}")
        case "behaviour":
            steps.append("measured head pose, gaze and expression with MediaPipe's Face Landmarker")
        case "table":
            steps.append(f"read their measurements from the tables of {encoder['toolkit']}")
        case _:
            steps.append(f"encoded {pictures} with the encoder {_options(encoder)}")
    return f"The stream {name} {_listed(steps)}."


def _network(settings: Mapping[str, Any]) -> str:
    if settings["name"] == "behaviour":
        words = "the mean of linear models, one for each group of statistics over time"
        return _options({**settings, "name": words})
    return f"the network {_options(settings)}"


def _descent(training: Mapping[str, Any]) -> str:
    """Settings that are off, or that an older model does not have, go unsaid."""
    phrases = {
        "learning_rate": "learning rate {:g}",
        "momentum": "momentum {:g}" * (training["optimizer"] == "sgd"),
        "weight_decay": "weight decay {:g}",
        "batch_size": "batches of {}",
        "warmup_steps": "{} warm-up steps",
        "max_gradient_norm": "gradients clipped at {:g}",
        "balanced_sampling": "balanced sampling",
        "patience": "patience {}",
    }
    used = [
        text.format(training[key]) for key, text in phrases.items() if text and training.get(key)
    ]
    epochs = counted(training["epochs"], "epoch")
    return f"with {OPTIMIZERS[training['optimizer']]} ({'; '.join(used)}) for up to {epochs}"


def _model(name: str, model: Mapping[str, Any], results: Results) -> list[str]:
    trained_on, members = model["trained_on"], model["members"]
    training = trained_on["training"]
    loss = LOSSES[training["loss"]] if model["classes"] else "squared error"
    loss += " with class weights" * bool(training["class_weights"] and model["classes"])
    step = "penalty" if "penalties" in training else "epoch"
    has_choice = (len(training["penalties"]) if step == "penalty" else training["epochs"]) > 1
    if step == "penalty" and not has_choice:
        how = f"at an L2 penalty of {training['penalties'][0]:g}"
    elif step == "penalty":
        how = f"at L2 penalties of {_listed(f'{penalty:g}' for penalty in training['penalties'])}"
    else:
        how = _descent(training)
    criterion = training["select_by"] if model["classes"] else "loss"
    values = sorted({member["chosen"][step] for member in members})
    chosen = _listed((f"{value:g}" for value in values), "or")
    later = ["refitted on the training and validation clips"] * training["refit"]
    later += ["calibrated by temperature scaling"] * bool(
        training["calibrate"] and model["classes"]
    )
    copies = trained_on.get("copies")
    sentences = [
        f"The model {name} read the stream{'s' * (len(model['streams']) > 1)} "
        f"{_listed(model['streams'])} with {_network(model['network'])}, and has "
        f"{model['parameters']:,} trainable parameters.",
        f"It was fitted by {loss} {how}"
        + f", with {counted(copies or 0, 'augmented copy', 'augmented copies')} of training clips"
        * bool(copies)
        + f", and validation {CRITERIA.get(criterion, criterion)} chose {step} {chosen}"
        * has_choice
        + (", depending on the fit." if len(values) > 1 else "."),
        f"It was then {_listed(later)}." if later else "",
        "Each clip's statistics were taken relative to that person's other clips."
        * model["person_baseline"],
    ]
    if results.external:
        people = f" of {counted(trained_on['subjects'], 'person', 'people')}"
        sentences.append(
            f"Its training data had {counted(trained_on['clips'], 'clip')}"
            f"{people * bool(trained_on['subjects'])}."
        )
        sentences.append(
            f"The answers of its {len(members)} fits were averaged." * (len(members) > 1)
        )
    return sentences


def _scoring(results: Results) -> list[str]:
    seeds = sorted(set(results.tests.seed))
    sentences = ["The folds' test predictions were pooled." * (results.tests.fold.nunique() > 1)]
    if not results.external:
        sentences.append(
            f"Scores are means over the seeds {_listed(seeds)}."
            if len(seeds) > 1
            else f"Training used one seed, {seeds[0]}."
        )
    has_intervals = not results.comparison.why_no_intervals
    if has_intervals:
        sentences.append(
            f"Intervals are the middle 95% of {RESAMPLES:,} resamples of the test subjects."
        )
    if checks := results.shortcuts.checks:
        flagged = [check.trait for check in checks if check.is_flagged]
        traits = "each of " * (len(checks) > 1) + _listed(check.trait for check in checks)
        where = "cross-validated within this dataset" if results.external else "on the same splits"
        sentences.append(
            f"To check for shortcuts, a {'logistic' if results.classes else 'ridge'} regression "
            f"was fitted to {traits} alone, {where}. "
            f"Against {SHUFFLES:,} shuffles of the test labels and by an F-test (both p ≤ "
            f"{MAX_P_VALUE}){', and by their intervals' * has_intervals}, "
            f"{_listed(flagged) if flagged else 'none'} did better than chance."
        )
    return sentences


def _software(results: Results) -> list[str]:
    runs = defaultdict(list)
    for name, model in results.models.items():
        own = model.description["trained_on"]
        if own.get("versions"):
            runs[_run(own["device"], own["versions"], own["features_made_on"])].append(name)
    sentences = [
        f"Training{f' of {_listed(names)}' * (len(names) < len(results.models))} ran {run}."
        for run, names in runs.items()
    ]
    if test := results.external:
        sentences.append(
            f"This test ran {_run(test.device, test.versions, test.features_made_on)}."
        )
    return sentences


def _run(device: str, versions: Mapping[str, str], made_on: list[str]) -> str:
    def named(device: str) -> str:
        return "a CPU" if device == "cpu" else device

    places = [
        f"{named(place)} in {kind}" for place, _, kind in (own.rpartition(", ") for own in made_on)
    ]
    software = _listed(f"{name} {number}" for name, number in versions.items())
    features = f", from features that were computed on {_listed(places)}" if places else ""
    return f"on {named(device)} with {software}{features}"
