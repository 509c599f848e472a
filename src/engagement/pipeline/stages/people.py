"""The stage that chooses the person in each clip, once for all streams."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from engagement.datasets.clip import Clip
from engagement.datasets.names import some
from engagement.faces.people.heads import TURNS
from engagement.faces.person import State
from engagement.pipeline import paths
from engagement.pipeline.lock import earlier_shards
from engagement.pipeline.params import Params
from engagement.pipeline.stages.streams import read_clips
from engagement.store.cache import Cache
from engagement.store.jobs import fill_cache
from engagement.store.shards import ClipName, write_store
from engagement.streams.people import Choice, choosing_job


def people(params: Params) -> None:
    clips = read_clips(params)
    keys = choose_people(clips, partial(earlier_shards, paths.PEOPLE))
    write_store(paths.PEOPLE, keys, Cache("people").read_filled)
    for note in notes_on_people(clips, keys, limit=10):
        print(note)


def choose_people(
    clips: Mapping[ClipName, Clip], earlier: Callable[[], list[Path]] = list
) -> dict[ClipName, str]:
    """The key under which the cache now holds each clip's choice."""
    jobs = {name: choosing_job(clip) for name, clip in clips.items()}
    fill_cache(Cache("people"), jobs.values(), "people", earlier_shards=earlier)
    return {name: job.key for name, job in jobs.items()}


def notes_on_people(
    clips: Mapping[ClipName, Clip], keys: Mapping[ClipName, str], limit: int
) -> list[str]:
    """Names up to `limit` clips for each doubt about who is in them."""
    doubts: dict[str, list[str]] = {}
    for name, clip in clips.items():
        choice = Choice.from_arrays(Cache("people").read_filled(keys[name]))
        if doubt := _doubt(clip, choice):
            doubts.setdefault(doubt, []).append(name.clip_id)
    return [f"{doubt} ({len(names):,}): {some(names, limit)}." for doubt, names in doubts.items()]


def _doubt(clip: Clip, choice: Choice) -> str:
    person = choice.person
    if choice.turn_deg:
        return f"To set their faces upright, rotate these clips {TURNS[choice.turn_deg]}"
    if clip.meant and (person.states == State.ABSENT).all():
        return "Nobody is in the table's box, which counts pixels of the frame, in these clips"
    if person.is_seen.any() and not (choice.is_alive and (person.states == State.PRESENT).any()):
        return "These clips show only a picture of a face, or a frozen camera"
    if choice.people > 1 and clip.meant:
        return "The table's box holds several people in these clips, and the largest is followed"
    if choice.people > 1:
        return (
            "These clips show several people, and the largest is followed. To say who is meant, "
            "add the columns left, top, right and bottom to the table"
        )
    return ""
