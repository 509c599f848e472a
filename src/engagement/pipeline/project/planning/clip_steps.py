"""The steps that are taken for each clip: how many results exist, and what the others will cost."""

import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from engagement.datasets.checks import checking_job
from engagement.datasets.clip import Clip
from engagement.faces.person import Person
from engagement.faces.track import FaceTrack
from engagement.pipeline import paths
from engagement.pipeline.project.planning.survey import Survey
from engagement.runtime.environment import is_recomputing, worker_count
from engagement.runtime.errors import UserError
from engagement.store.cache import Arrays, Cache, Kind
from engagement.store.jobs import Job, threads_per_core
from engagement.store.shards import ClipName, ClipStore
from engagement.streams.effects import Recipe
from engagement.streams.people import Choice, choosing_job
from engagement.streams.stream import Stream
from engagement.video.footage import Footage

# A step is timed in rounds of one clip for each worker, until it reaches either limit.
MOST_ROUNDS, MOST_TIMING_S = 8, 1.5
# A stage's result is kept in the clip cache, in the stage's folder and in DVC's cache.
STORED_TIMES = 3
Done = dict[str, Arrays]  # a clip's results of the earlier steps, by their kind


class ClipStep(NamedTuple):
    label: str
    kind: Kind
    folder: Path | None
    job: Callable[[Clip, Done, Recipe | None], Job]
    in_processes: bool = False
    warm_up: Callable[[Footage], object] | None = None
    """For slow jobs: a quick call that loads what they share. Otherwise, their first round does."""


def steps_of(name: str, stream: Stream) -> list[ClipStep]:
    """In order. The last gives the stream's values."""

    def check(clip: Clip, *_: object) -> Job:
        return checking_job(Clip(video=clip.video, sha256=clip.sha256))

    def choose(clip: Clip, *_: object) -> Job:
        return choosing_job(clip)

    def sample(clip: Clip, *_: object) -> Job:
        return stream.sampling_job(clip)

    def follow(clip: Clip, done: Done, _: object) -> Job:
        return stream.following_job(clip, done["samples"]["times_s"], _person(done))

    def encode(clip: Clip, done: Done, recipe: Recipe | None) -> Job:
        track = FaceTrack(**done["faces"]) if stream.detector else None
        return stream.encoding_job(clip, done["samples"]["times_s"], track, recipe, _person(done))

    steps = [
        ClipStep("index", "checks", paths.CHECKS, check),
        ClipStep("people", "people", paths.PEOPLE, choose, in_processes=True),
        ClipStep(f"sample@{name}", "samples", paths.SAMPLES / name, sample),
    ]
    if stream.detector:
        apart = stream.detector.in_processes
        steps += [ClipStep(f"faces@{name}", "faces", paths.FACES / name, follow, apart)]
    if stream.encoder.gives == "pixels":
        return [*steps, ClipStep(f"crops@{name}", "crops", None, encode)]
    folder, warm_up = paths.FEATURES / name, stream.model_copy(update={"frames": 2}).read
    return [*steps, ClipStep(f"features@{name}", "features", folder, encode, warm_up=warm_up)]


def _person(done: Done) -> Person:
    return Choice.from_arrays(done["people"]).person


@dataclass(frozen=True)
class ClipWork:
    step: ClipStep
    identity: str
    """The same for steps that do the same work, which is then done once."""
    total: int
    missing: int
    seconds: float
    disk_bytes: float
    example: Arrays


class ClipPlanner:
    """Looks each job of the survey's sample up, and runs a few. It stores no result."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._tried: dict[str, Arrays] = {}
        self._unreadable: set[Path] = set()
        self._seconds: dict[str, float] = {}
        self._cached = cache(lambda kind: {entry.name for entry in Cache(kind).entries()})

    def plan(self, steps: list[ClipStep], *, with_copies: bool) -> list[ClipWork]:
        done: dict[str, Done] = defaultdict(dict)
        return [self._plan(s, done, with_copies=with_copies and s is steps[-1]) for s in steps]

    def _plan(self, step: ClipStep, done: dict[str, Done], *, with_copies: bool) -> ClipWork:
        survey, copies = self._survey, self._survey.copies if with_copies else []
        recipes: dict[ClipName, Recipe | None] = dict.fromkeys(map(ClipName, survey.clips))
        recipes |= {ClipName(c.clip_id, c.recipe.kind): c.recipe for c in copies}
        jobs = {}
        for name, recipe in recipes.items():
            with suppress(KeyError):  # it is not in the sample, or an earlier result is unknown
                jobs[name] = step.job(survey.clips[name.clip_id], done[name.clip_id], recipe)

        store = ClipStore(step.folder.glob("*.h5") if step.folder else [])
        stored, cached = {key: name for name, key in store.keys.items()}, self._cached(step.kind)
        found = [name for name, job in jobs.items() if job.key in stored or job.key in cached]
        found *= not is_recomputing()
        total = len(survey.index.videos) + len(copies)
        missing = total - round(sum(survey.weights[name.clip_id] for name in found))

        def read(key: str) -> Arrays | None:
            return self._tried.get(key) or (
                store[stored[key]] if key in stored else Cache(step.kind).read(key)
            )

        originals = {name.clip_id: job for name, job in jobs.items() if not name.copy}
        identity = next(iter(originals.values())).key
        if missing and identity not in self._seconds:
            self._seconds[identity] = self._time(step, originals)
        example: Arrays = {}
        for clip_id, job in originals.items():
            if result := read(job.key):
                example, done[clip_id][step.kind] = result, result
                if step.kind in ("features", "crops"):  # they are large, and no step reads them
                    break
        size = sum(array.nbytes for array in example.values())
        disk_bytes = missing * size * (STORED_TIMES if step.folder else 1)
        seconds = missing * self._seconds.get(identity, 0)
        return ClipWork(step, identity, total, missing, seconds, disk_bytes, example)

    def _time(self, step: ClipStep, jobs: dict[str, Job]) -> float:
        """The seconds that each clip adds, with every worker busy."""
        jobs = {name: job for name, job in jobs.items() if job.clip.video not in self._unreadable}
        waiting = list(jobs.values())
        if step.kind == "checks":  # a whole recording could take minutes
            clips = [self._survey.clips[clip_id] for clip_id in jobs]
            waiting = [
                replace(job, work=_decode, clip=clip) if clip.interval_s else job
                for job, clip in zip(waiting, clips, strict=True)
            ]
        at_once = worker_count() * threads_per_core(waiting)
        # Threads would hold up work that the stage gives to processes.
        width, rounds, errors = 1 if step.in_processes else at_once, list[float](), []
        with ThreadPoolExecutor(width) as pool:
            if step.warm_up:
                list(pool.map(step.warm_up, [waiting[0].clip.open() for _ in range(width)]))
            for start in range(0, len(waiting), width):
                chosen, durations = (waiting[start : start + width] * width)[:width], []
                for job, (outcome, seconds) in zip(chosen, pool.map(_run, chosen), strict=True):
                    if isinstance(outcome, UserError):
                        errors.append(outcome)
                        self._unreadable.add(job.clip.video)
                    else:
                        self._tried[job.key] = outcome
                        durations.append(seconds)
                rounds += [mean(durations)] if durations else []
                is_warm = step.warm_up or len(rounds) > 1
                if len(rounds) == MOST_ROUNDS or (is_warm and sum(rounds) > MOST_TIMING_S):
                    break
        if not rounds:
            raise UserError(f"{step.label} failed on each clip that was tried. {errors[0]}")
        return mean(rounds[1:] or rounds) / at_once


def _run(job: Job) -> tuple[Arrays | UserError, float]:
    started = time.perf_counter()
    return job.run(), time.perf_counter() - started


def _decode(footage: Footage) -> Arrays:
    """About the share of checking a recording that falls to one of its intervals."""
    for _ in footage.frames(footage.timeline.times_s[::10]):
        pass
    return {}
