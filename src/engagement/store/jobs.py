"""Per-clip work, and computing only the results that exist nowhere yet."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from engagement.runtime.environment import is_recomputing, worker_count
from engagement.runtime.errors import UserError
from engagement.runtime.executor import map_unordered, open_executor
from engagement.runtime.progress import show_progress
from engagement.store.cache import Arrays, Cache, content_key
from engagement.store.fingerprints import Code
from engagement.store.shards import ClipStore

# For fewer jobs each, starting worker processes costs more than they save.
JOBS_WORTH_A_PROCESS = 16


@dataclass(frozen=True)
class Job:
    """A call of `work(clip.open(), *arguments)`, whose result depends on nothing else."""

    work: Callable[..., Arrays]
    code: Code
    clip: Any
    """A `datasets.clip.Clip`."""
    arguments: tuple[Any, ...] = ()
    per_core: int = 1
    """How many such jobs it takes to keep a core busy."""

    @cached_property
    def key(self) -> str:
        return content_key(self.work.__name__, self.code.fingerprints, self.clip, self.arguments)

    def run(self) -> Arrays | UserError:
        """The result, or the reason that the clip gave none."""
        try:
            outcome: Arrays | UserError = self.work(self.clip.open(), *self.arguments)
        except UserError as error:
            outcome = error
        # Both checks keep a result from being stored under a key that does not describe it.
        self.code.check_unchanged()
        self.clip.check_unchanged()
        return outcome


def threads_per_core(jobs: Iterable[Job]) -> int:
    """The least that any job asks for, since a longer clip also takes more memory."""
    return min((job.per_core for job in jobs), default=1)


def run_jobs(
    jobs: Sequence[Job], label: str, *, threads: bool
) -> Generator[tuple[Job, Arrays | UserError]]:
    """Yield each job with its outcome, as soon as that is ready."""
    threads = threads or len(jobs) < JOBS_WORTH_A_PROCESS * worker_count()
    with (
        open_executor(threads=threads, per_core=threads_per_core(jobs)) as executor,
        show_progress(label, len(jobs)) as advance,
        closing(map_unordered(executor, Job.run, jobs)) as outcomes,
    ):
        for job, outcome in outcomes:
            yield job, outcome
            advance()


def fill_cache(
    cache: Cache,
    jobs: Iterable[Job],
    label: str,
    *,
    earlier_shards: Callable[[], list[Path]] = list,
    threads: bool = False,
    tolerate: tuple[type[UserError], ...] = (),
) -> dict[str, UserError]:
    """Put every job's result in the cache, and say how many had to be computed.

    Results are also taken from the shards that the stage wrote last time. Errors of the kinds in
    `tolerate` are returned by job key; any other stops the work.
    """
    wanted = {job.key: job for job in jobs}
    missing = {key: job for key, job in wanted.items() if cache.read(key) is None}
    if missing and not is_recomputing():
        earlier = ClipStore(earlier_shards())
        for name, key in earlier.keys.items():
            if missing.pop(key, None):
                cache.write(key, earlier[name])
    failures = {}
    if missing:
        with closing(run_jobs(list(missing.values()), label, threads=threads)) as outcomes:
            for job, outcome in outcomes:
                if isinstance(outcome, tolerate):
                    failures[job.key] = outcome
                elif isinstance(outcome, UserError):
                    raise outcome
                else:
                    cache.write(job.key, outcome)
    counts = f"{len(missing) - len(failures)} computed, {len(wanted) - len(missing)} reused"
    print(f"{label}: {counts}" + (f", {len(failures)} unreadable" if failures else ""), flush=True)
    return failures
