"""Training a model for every fold and seed, and writing what the train stage keeps."""

import hashlib
from dataclasses import asdict
from itertools import product

import pandas as pd
import safetensors.torch

from engagement.augmentation.stored import read_copies
from engagement.project import paths
from engagement.runtime.errors import UserError
from engagement.runtime.files import replace_folder, write_atomically, write_json
from engagement.storage.dataset import read_facts, read_labelled_folds, read_videos
from engagement.storage.tables import write_table
from engagement.training.fitting import Fit, fit_fold
from engagement.training.folds import make_folds
from engagement.training.predictions import probability_table
from engagement.training.saved import DESCRIPTION, Member, SavedModel, TrainedOn, weights_file
from engagement.training.settings import LinearTraining, ModelSettings
from engagement.training.sources import open_reader, stream_record


def train_model(name: str, model: ModelSettings, seeds: list[int], preset: str) -> None:
    facts = read_facts()
    if model.training.loss == "ordinal" and not facts.ordered:
        raise UserError(
            f"params.yaml: models.{name} has an ordinal loss, but the labels have no order. "
            "Give one in dataset.label_order, or use another loss."
        )
    table = read_labelled_folds()
    folds = make_folds(table, facts.classes, read_copies() if model.training.augmented else [])
    clips = {clip for fold in folds for clip in (fold.train + fold.validation).clips}
    reader = open_reader(model.streams, clips)

    members, curves, validation = [], [], []
    with replace_folder(paths.MODELS / name) as folder:
        for fold, seed in product(folds, seeds):
            label = f"train@{name}"
            if len(folds) * len(seeds) > 1:
                label += f" fold {fold.number} seed {seed}"
            fit = fit_fold(model, reader, fold, classes=len(facts.classes), seed=seed, label=label)
            weights = safetensors.torch.save(fit.weights)
            write_atomically(folder / weights_file(fold.number, seed), weights)
            member = Member(
                fold=fold.number,
                seed=seed,
                sha256=hashlib.sha256(weights).hexdigest(),
                temperature=fit.temperature,
                chosen=_choice(model, fit),
            )
            members.append(member)
            curves += [{"epoch": n, **asdict(verdict)} for n, verdict in enumerate(fit.history, 1)]
            validation.append(
                probability_table(member, fold.validation, fit.validation_logits, facts.classes)
            )

        videos = read_videos()
        trained = table[table.split == "train"].drop_duplicates("clip_id").merge(videos)
        saved = SavedModel(
            classes=facts.classes,
            ordered=facts.ordered,
            span_s=trained.span_s.median(),
            longest_span_s=videos.span_s.max(),
            streams={stream: stream_record(stream) for stream in model.streams},
            shapes=reader.shapes(folds[0].train.clips[0]),
            network=model.network,
            person_baseline=model.person_baseline,
            parameters=fit.parameters,
            trained_on=TrainedOn(
                preset=preset,
                synthetic=facts.synthetic,
                clips=len(trained),
                subjects=len(set(trained.subject) - {""}),
                training=model.training.model_dump(),
            ),
            members=members,
        )
        write_json(folder / DESCRIPTION, saved.model_dump(mode="json"))
    mean_curves = pd.DataFrame(curves).groupby("epoch", as_index=False).mean()
    write_table(paths.CURVES / f"{name}.csv", mean_curves.round(6))
    write_table(paths.VALIDATION / f"{name}.csv", pd.concat(validation))


def _choice(model: ModelSettings, fit: Fit) -> dict[str, int | float]:
    if isinstance(model.training, LinearTraining):
        return {"penalty": model.training.penalties[fit.chosen]}
    return {"epoch": fit.chosen + 1}
