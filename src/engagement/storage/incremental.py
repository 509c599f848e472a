"""Bringing per-clip results up to date, computing only those that exist nowhere yet."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from engagement.project.lock import previous_files
from engagement.runtime.cache import Arrays, Cache
from engagement.runtime.environment import worker_count
from engagement.runtime.errors import UserError
from engagement.runtime.executor import open_executor
from engagement.runtime.jobs import Job, run_jobs
from engagement.storage.store import Clip, ClipStore, write_store

# For fewer jobs each, starting worker processes costs more than they save.
JOBS_WORTH_A_PROCESS = 16


def fill_cache(
    cache: Cache,
    jobs: Iterable[Job],
    label: str,
    *,
    output: Path | None = None,
    threads: bool = False,
    tolerate: tuple[type[UserError], ...] = (),
) -> dict[str, UserError]:
    """Put every job's result in the cache, and say how many had to be computed.

    Results are also taken from what the DVC output `output` held before this run. Errors of the
    kinds in `tolerate` are returned by job key; any other stops the work.
    """
    wanted = {job.key: job for job in jobs}
    missing = {key: job for key, job in wanted.items() if cache.read(key) is None}
    if missing and output:
        previous = ClipStore(previous_files(output, suffix=".h5"))
        for clip, key in previous.keys.items():
            if missing.pop(key, None):
                cache.write(key, previous[clip])
    failures = {}
    if missing:
        threads = threads or len(missing) < JOBS_WORTH_A_PROCESS * worker_count()
        with (
            open_executor(threads=threads) as executor,
            closing(run_jobs(executor, list(missing.values()), label)) as outcomes,
        ):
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


def update_store(
    folder: Path,
    cache: Cache,
    jobs: Mapping[Clip, Job],
    label: str,
    settings: Mapping[str, Any],
    *,
    threads: bool = False,
) -> None:
    """Make `folder` a clip store with the result of each clip's job."""
    fill_cache(cache, jobs.values(), label, output=folder, threads=threads)
    keys = {clip: job.key for clip, job in jobs.items()}
    write_store(folder, keys, lambda key: read_filled(cache, key), settings)


def read_filled(cache: Cache, key: str) -> Arrays:
    if (arrays := cache.read(key)) is None:
        raise UserError(f"{cache.folder} was pruned during this run. Run the command again.")
    return arrays
