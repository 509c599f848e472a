"""The stage that trains one model, and opening the streams that it reads."""

from collections.abc import Mapping

import pandas as pd
import torch

from engagement.models.saved import DESCRIPTION, SavedModel, TrainedOn
from engagement.models.task import Task, task_of
from engagement.pipeline import paths
from engagement.pipeline.outputs import TargetFacts, read_facts, read_labelled_folds, read_videos
from engagement.pipeline.params import Params, uses_copies
from engagement.pipeline.stages.provenance import provenance
from engagement.pipeline.stages.streams import encoding_jobs, read_copies
from engagement.runtime.devices import devices, set_up_torch
from engagement.runtime.errors import UserError
from engagement.runtime.files import replace_folder, write_json
from engagement.store.cache import Cache
from engagement.store.fingerprints import Code
from engagement.store.jobs import fill_cache
from engagement.store.shards import ClipName, ClipStore, read_description
from engagement.store.tables import write_table
from engagement.streams.stream import Stream
from engagement.training.examples import Reader, StreamSource, make_folds
from engagement.training.model import train_members
from engagement.training.settings import ModelSettings


def train(params: Params, name: str) -> None:
    set_up_torch()
    model, seeds, facts = params.model(name), params.read("seeds", list[int]), read_facts()
    target, task = task_for(name, model, facts.target, facts.targets)
    table, videos = read_target(target), read_videos()
    folds = make_folds(table, task, read_copies() if uses_copies(model, facts.target) else [])
    streams = {
        stream: Stream(**read_description(paths.FEATURES / stream)["settings"])
        for stream in model.streams
    }
    clips = {clip for fold in folds for clip in (fold.train + fold.validation).clips}
    reader = open_reader(params, streams, clips)
    trained = table[table.split == "train"].drop_duplicates("clip_id")
    # Whatever the target, so that a dataset's models cut a recording into the same windows.
    # An interval counts with its whole length, so that those windows line up with the raters'.
    spans_s = (videos.end_s - videos.start_s).fillna(videos.span_s)[
        videos.clip_id.isin(read_labelled_folds().query("split == 'train'").clip_id)
    ]
    plugins = Code.of(model.network, *streams.values()).plugins
    with replace_folder(paths.MODELS / name) as folder:
        members, parameters, curves, validation = train_members(
            model, task, reader, folds, seeds, folder, f"train@{name}"
        )
        saved = SavedModel(
            target=target,
            classes=task.classes,
            ordered=task.ordered,
            span_s=round(spans_s.median(), 6),
            longest_span_s=videos.span_s.max(),
            frame_rate=next(iter(videos.frame_rate.dropna()), None),
            streams=streams,
            shapes=reader.shapes(folds[0].train.clips[0]),
            network=model.network,
            person_baseline=model.person_baseline,
            parameters=parameters,
            trained_on=TrainedOn(
                preset=params.read("preset", str),
                synthetic=facts.synthetic,
                clips=len(trained),
                subjects=len(set(trained.subject) - {""}),
                training=model.training.model_dump(),
                **provenance(folds, streams, members),
            ),
            members=members,
            plugins={file.name: hashes for file, hashes in plugins.items()},
        )
        write_json(folder / DESCRIPTION, saved.model_dump(mode="json"))
    write_table(paths.CURVES / f"{name}.csv", curves)
    write_table(paths.VALIDATION / f"{name}.csv", validation)


def task_for(
    name: str, model: ModelSettings, default: str, targets: Mapping[str, TargetFacts]
) -> tuple[str, Task]:
    """The model's target and its task, if the dataset has what the model asks for."""
    if (target := model.target or default) not in targets:
        raise UserError(
            f"params.yaml: models.{name}.target is {target}, but the dataset's targets are "
            f"{', '.join(targets)}. Correct it, or add its column to the dataset's settings."
        )
    task = task_of(**dict(targets[target]))
    if model.training.loss not in task.losses:
        raise UserError(
            f"params.yaml: models.{name} has an {model.training.loss} loss, which needs levels "
            "in order. Give them in dataset.label_order, or use another loss."
        )
    return target, task


def read_target(target: str) -> pd.DataFrame:
    return rows_of_target(read_labelled_folds(), target)


def rows_of_target(table: pd.DataFrame, target: str) -> pd.DataFrame:
    """fold, clip_id, split, subject and label, for the clips that have this target's label."""
    table["label"] = table.get(f"label_{target}", table.label)
    labelled = table.loc[table.label != "", ["fold", "clip_id", "split", "subject", "label"]]
    if len(labelled.groupby(["fold", "split"])) < len(table.groupby(["fold", "split"])):
        raise UserError(
            f"A split has no clip with a label for {target}. Label more, or use fewer folds."
        )
    return labelled


def open_reader(params: Params, streams: dict[str, Stream], clips: set[ClipName]) -> Reader:
    """A reader of these clips, on the best device."""
    sources = [_open_source(params, name, stream, clips) for name, stream in streams.items()]
    return Reader.on(torch.device(devices()[0]), sources)


def _open_source(params: Params, name: str, stream: Stream, clips: set[ClipName]) -> StreamSource:
    store = ClipStore.open(folder := paths.FEATURES / name)
    jobs = encoding_jobs(params, name, stream) if stream.encoder.gives == "pixels" else {}
    if not clips <= store.keys.keys() or any(store.keys.get(c) != jobs[c].key for c in jobs):
        raise UserError(f"{folder} is out of date. Run `dvc repro` or `dvc pull`.")
    if not jobs:
        return StreamSource(store.keys, lambda clip: store[clip]["features"], name, stream.encoder)
    # Crops live in the clip cache alone, and are made here if this machine lacks them.
    cache = Cache("crops")
    fill_cache(cache, [jobs[clip] for clip in sorted(clips)], f"crops@{name}", threads=True)
    return StreamSource(
        store.keys, lambda clip: cache.read_filled(store.keys[clip])["pixels"], name
    )
