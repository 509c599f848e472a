"""Taking a model's streams, through the clip cache, for clips that belong to no project."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engagement.datasets.clip import Clip
from engagement.evaluation.testing import face_rates
from engagement.faces.track import FaceTrack
from engagement.pipeline.stages.people import choose_people, notes_on_people
from engagement.store.cache import Arrays, Cache, Kind, as_text
from engagement.store.jobs import Job, fill_cache
from engagement.store.shards import ClipName
from engagement.streams.people import Choice
from engagement.streams.stream import Stream
from engagement.training.examples import StreamSource


@dataclass(frozen=True)
class Step:
    """Where one step's result lies for each clip."""

    cache: Cache
    keys: dict[ClipName, str]

    def __getitem__(self, clip: ClipName) -> Arrays:
        return self.cache.read_filled(self.keys[clip])


def take_steps(
    name: str, stream: Stream, clips: Mapping[ClipName, Clip], choices: Mapping[ClipName, Choice]
) -> tuple[Step, Step | None, Step]:
    """The stream's times, tracks and values, by the same jobs as the pipeline's stages."""
    jobs = {n: stream.sampling_job(clip) for n, clip in clips.items()}
    samples, tracks = _fill("samples", f"sample@{name}", jobs), None
    times_s = {n: samples[n]["times_s"] for n in clips}
    if stream.detector:
        jobs = {n: stream.following_job(c, times_s[n], choices[n].person) for n, c in clips.items()}
        tracks = _fill("faces", f"faces@{name}", jobs, threads=not stream.detector.in_processes)
    jobs = {
        n: stream.encoding_job(
            clip, times_s[n], FaceTrack(**tracks[n]) if tracks else None, None, choices[n].person
        )
        for n, clip in clips.items()
    }
    kind: Kind = "features" if stream.encoder.gives == "features" else "crops"
    return samples, tracks, _fill(kind, f"{kind}@{name}", jobs)


@dataclass(frozen=True)
class Inputs:
    sources: list[StreamSource]
    face_rates: dict[str, float]  # by clip ID, as `predict` finds them
    made_on: list[str]


def read_inputs(streams: dict[str, Stream], clips: Mapping[ClipName, Clip]) -> Inputs:
    keys = choose_people(clips)
    for note in notes_on_people(clips, keys, limit=10):
        print(note)
    choices = {n: Choice.from_arrays(Cache("people").read_filled(key)) for n, key in keys.items()}
    steps = {stream: take_steps(name, stream, clips, choices) for name, stream in streams.items()}
    sources, made_on = [], set()
    for name, stream in streams.items():
        values = steps[stream][2]

        def read(clip: ClipName, values: Step = values, stream: Stream = stream) -> np.ndarray:
            return values[clip][stream.encoder.gives]

        sources.append(StreamSource(values.keys, read, name, stream.encoder))
        if stream.encoder.gives == "features":
            made_on |= {as_text(values[clip]["made_on"]) for clip in clips}
    return Inputs(sources, face_rates(choices, steps), sorted(made_on))


def _fill(kind: Kind, label: str, jobs: dict[ClipName, Job], *, threads: bool = True) -> Step:
    fill_cache(cache := Cache(kind), jobs.values(), label, threads=threads)
    return Step(cache, {clip: job.key for clip, job in jobs.items()})
