"""The one function that all per-clip work goes through."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from engagement.runtime.cache import Arrays, content_key
from engagement.runtime.errors import UserError
from engagement.runtime.executor import map_unordered
from engagement.runtime.files import hash_file
from engagement.runtime.logic import logic_of
from engagement.runtime.progress import show_progress


@dataclass(frozen=True)
class Job:
    """A call of `work(video, **arguments)`, whose result depends on nothing else."""

    work: Callable[..., Arrays]
    logic: str
    video: Path
    sha256: str
    arguments: dict[str, Any]

    @classmethod
    def of(
        cls, work: Callable[..., Arrays], video: Path, sha256: str, /, **arguments: Any
    ) -> "Job":
        return cls(work, logic_of(work.__module__), video, sha256, arguments)

    @cached_property
    def key(self) -> str:
        return content_key(self.work.__name__, self.logic, self.sha256, self.arguments)


def run_jobs(
    executor: Executor, jobs: Sequence[Job], label: str
) -> Generator[tuple[Job, Arrays | UserError], None, None]:
    """Yield each job with its result, or with the reason that its video gave none."""
    with (
        show_progress(label, len(jobs)) as advance,
        closing(map_unordered(executor, _run, jobs)) as outcomes,
    ):
        for job, outcome in outcomes:
            yield job, outcome
            advance()


def _run(job: Job) -> Arrays | UserError:
    # Both checks keep a result from being cached under a key that does not describe it.
    if logic_of(job.work.__module__) != job.logic:
        raise UserError(
            "A worker has loaded other code than this project's. Restart the workers, with the "
            "project's src folder on their PYTHONPATH."
        )
    if not job.video.is_file():
        raise UserError(
            f"{job.video} is missing, and this step needs the videos. Link the dataset there, on "
            "every worker. Without videos, `engagement retrain` trains on pulled features."
        )
    if hash_file(job.video) != job.sha256:
        raise UserError(f"{job.video} has changed since it was indexed. Run `dvc repro`.")
    try:
        return job.work(job.video, **job.arguments)
    except UserError as error:
        return error
