"""Opening the streams that a model reads."""

import torch

from engagement.features.jobs import stream_jobs
from engagement.features.pixels import record_crops
from engagement.features.settings import StreamRecord
from engagement.project import paths
from engagement.runtime.cache import Cache
from engagement.runtime.environment import devices
from engagement.runtime.errors import UserError
from engagement.storage.incremental import fill_cache, read_filled
from engagement.storage.store import Clip, ClipStore, read_description
from engagement.training.examples import Reader, Source


def stream_record(name: str) -> StreamRecord:
    return StreamRecord(**read_description(paths.FEATURES / name)["settings"])


def open_reader(streams: list[str], clips: set[Clip]) -> Reader:
    """A reader of these clips, on the best device."""
    sources = [_open_source(name, clips) for name in streams]
    return Reader.on(torch.device(devices()[0]), sources)


def _open_source(name: str, clips: set[Clip]) -> Source:
    store = ClipStore.open(paths.FEATURES / name)
    if not clips <= store.keys.keys():
        raise _out_of_date(name)
    stream = stream_record(name)
    if stream.backbone:
        return Source(store.keys, lambda clip: store[clip]["features"])

    # Crops live in the clip cache alone, and are made here if this machine lacks them.
    jobs = stream_jobs(name, stream, record_crops)
    if {clip: job.key for clip, job in jobs.items()} != store.keys:
        raise _out_of_date(name)
    cache = Cache("crops")
    fill_cache(cache, [jobs[clip] for clip in sorted(clips)], f"crops@{name}", threads=True)
    return Source(store.keys, lambda clip: read_filled(cache, store.keys[clip])["pixels"])


def _out_of_date(name: str) -> UserError:
    return UserError(f"{paths.FEATURES / name} is out of date. Run `dvc repro` or `dvc pull`.")
