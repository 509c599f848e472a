"""The stages that take a stream's steps, one at a time, for every clip."""

import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from engagement.datasets.clip import Clip
from engagement.datasets.sources.clips import clips_of
from engagement.faces.track import FaceTrack
from engagement.pipeline import paths
from engagement.pipeline.lock import earlier_shards
from engagement.pipeline.outputs import dataset_root, read_facts, read_labelled_folds, read_videos
from engagement.pipeline.params import Params
from engagement.pipeline.project.dvc import build_streams
from engagement.pipeline.stage import copies_file
from engagement.runtime.files import write_json
from engagement.runtime.settings import Settings
from engagement.store.cache import Cache
from engagement.store.jobs import Job, fill_cache
from engagement.store.shards import ClipName, ClipStore, read_description, write_store
from engagement.store.tables import read_table
from engagement.streams.augmentation import AugmentSettings, Copy, plan_copies
from engagement.streams.people import Choice
from engagement.streams.stream import Sampling, Stream


def sample(params: Params, name: str) -> None:
    step = Sampling(frames=params.frames(name))
    jobs = {key: step.sampling_job(clip) for key, clip in read_clips(params).items()}
    _update_store(paths.SAMPLES / name, Cache("samples"), jobs, f"sample@{name}", step)


def faces(params: Params, name: str) -> None:
    step = params.following(params.read(f"streams.{name}.crop", str))
    samples, choice = ClipStore.open(paths.SAMPLES / name), read_people()
    jobs = {
        key: step.following_job(clip, samples[key]["times_s"], choice(key).person)
        for key, clip in (read_clips(params) if step.detector else {}).items()
    }
    threads = not (step.detector and step.detector.in_processes)
    _update_store(paths.FACES / name, Cache("faces"), jobs, f"faces@{name}", step, threads=threads)


def augment(params: Params) -> None:
    clips, facts = read_labelled_folds().merge(read_videos(), on="clip_id"), read_facts()
    copies = copies_of(params, clips) if facts.targets[facts.target].classes else []
    write_json(paths.RECIPES, [copy.model_dump() for copy in copies])
    print(f"augment: {len(copies)} copies of {len({copy.clip_id for copy in copies})} clips")


def copies_of(params: Params, clips: pd.DataFrame) -> list[Copy]:
    """`clips` has a row for each fold and clip, with the columns of its labels and its video."""
    # The hash seeds a copy's recipe, and a recording's windows and people must each have their own.
    starts = ["" if pd.isna(start_s) else f" {start_s}" for start_s in clips.start_s]
    settings, most = params.read("augment", AugmentSettings), params.preset("copies", int)
    return plan_copies(clips.assign(sha256=clips.sha256 + starts + clips.box), settings, most)


def features(params: Params, name: str) -> None:
    if params.read("preset", str) == "demo":  # its committed results are for every processor
        os.environ.setdefault("ENGAGEMENT_PRECISION", "float32")
    stream = params.stream(name).with_weights()
    jobs = encoding_jobs(params, name, stream)
    folder, label = paths.FEATURES / name, f"features@{name}"
    if stream.encoder.gives == "features":
        if not json.loads(copies_file(name).read_bytes()):
            jobs = {key: job for key, job in jobs.items() if not key.copy}
        _update_store(
            folder, Cache("features"), jobs, label, stream, columns=stream.encoder.columns
        )
    else:
        # Pixels must never reach a remote, so only their keys are stored. Training makes them.
        keys = {key: job.key for key, job in jobs.items()}
        write_store(folder, keys, lambda _: {}, settings=stream.model_dump())
        print(f"{label}: {len(jobs)} clips listed; their crops are made when a model reads them")


def inputs(params: Params, name: str) -> None:
    streams = params.read(f"models.{name}.streams", list[str])
    build_streams(params, streams[1:-1])
    described = {stream: read_description(paths.FEATURES / stream) for stream in streams}
    write_json(paths.INPUTS / f"{name}.json", described)


def read_clips(params: Params, *, with_tables: bool = False) -> dict[ClipName, Clip]:
    face_tables = read_table(paths.TABLES) if with_tables else None
    return clips_of(dataset_root(params), read_videos(), face_tables)


def read_people() -> Callable[[ClipName], Choice]:
    store = ClipStore.open(paths.PEOPLE)
    return lambda clip: Choice.from_arrays(store[clip])


def read_copies() -> list[Copy]:
    return TypeAdapter(list[Copy]).validate_json(paths.RECIPES.read_bytes())


def encoding_jobs(params: Params, name: str, stream: Stream) -> dict[ClipName, Job]:
    """A job for every original and copy, from the stream's stored times and boxes."""
    clips = read_clips(params, with_tables=bool(stream.encoder.reads_table))
    samples, tracks = ClipStore.open(paths.SAMPLES / name), ClipStore.open(paths.FACES / name)
    copies = [(ClipName(copy.clip_id), copy.recipe) for copy in read_copies()]
    choice = read_people()
    return {
        key._replace(copy=recipe.kind if recipe else ""): stream.encoding_job(
            clips[key],
            samples[key]["times_s"],
            FaceTrack(**tracks[key]) if stream.detector else None,
            recipe,
            choice(key).person,
        )
        for key, recipe in [*dict.fromkeys(clips).items(), *copies]
    }


def _update_store(
    folder: Path,
    cache: Cache,
    jobs: Mapping[ClipName, Job],
    label: str,
    step: Settings,
    *,
    threads: bool = True,
    **facts: Any,
) -> None:
    """Make `folder` a clip store with the result of each clip's job."""
    earlier = partial(earlier_shards, folder)
    fill_cache(cache, jobs.values(), label, earlier_shards=earlier, threads=threads)
    keys = {key: job.key for key, job in jobs.items()}
    write_store(folder, keys, cache.read_filled, settings=step.model_dump(mode="json"), **facts)
