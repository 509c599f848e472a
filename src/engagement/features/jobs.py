"""Joining a stream's recorded frames, boxes and recipes into one job per clip."""

from collections.abc import Callable
from typing import Any

from engagement.augmentation.stored import read_copies
from engagement.features.settings import StreamSettings
from engagement.project import paths
from engagement.runtime.cache import Arrays
from engagement.runtime.jobs import Job
from engagement.storage.store import Clip, ClipStore
from engagement.storage.videos import locate_videos


def stream_jobs(
    name: str, stream: StreamSettings, work: Callable[..., Arrays], **arguments: Any
) -> dict[Clip, Job]:
    """Jobs for every original and copy. `work` gets `arguments` and those of `render_clip`."""
    videos = locate_videos()
    samples = ClipStore.open(paths.SAMPLES / name)
    faces = ClipStore.open(paths.FACES / name)
    recipes = [(clip_id, None) for clip_id in videos]
    copies = [(copy.clip_id, copy.recipe) for copy in read_copies()]
    return {
        Clip(clip_id, recipe.kind if recipe else ""): Job.of(
            work,
            *videos[clip_id],
            times_s=samples[Clip(clip_id)]["times_s"],
            boxes=None if stream.crop == "none" else faces[Clip(clip_id)]["boxes"],
            size=stream.size,
            margin=stream.margin,
            recipe=recipe,
            **arguments,
        )
        for clip_id, recipe in [*recipes, *copies]
    }
