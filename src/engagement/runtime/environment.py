"""The machine: read from ENGAGEMENT_* variables, so that changing it reruns nothing."""

import os
from pathlib import Path

from engagement.runtime.errors import UserError

# Any DVC project has a dvc.yaml and a params.yaml.
PROJECT_MARK = ".engagement.json"


def find_project() -> Path | None:
    """The project in or above this folder. In a queued experiment's copy, the original."""
    start = Path(os.environ.get("DVC_ROOT", ".")).absolute()
    folders = start, *start.parents
    return next((folder for folder in folders if (folder / PROJECT_MARK).is_file()), None)


def project_folder() -> Path:
    return find_project() or Path.cwd()


def cache_folder() -> Path:
    if chosen := os.environ.get("ENGAGEMENT_CACHE"):
        return Path(chosen).expanduser().absolute()
    if project := find_project():
        return project / "data" / "cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "engagement"


def worker_count() -> int:
    chosen = os.environ.get("ENGAGEMENT_WORKERS")
    if not chosen:
        from joblib import cpu_count  # unlike os.cpu_count, it honours SLURM and container limits

        return int(cpu_count())
    if not chosen.isdecimal() or int(chosen) < 1:
        raise UserError(f"ENGAGEMENT_WORKERS is {chosen!r}. Set it to 1 or more, or unset it.")
    return int(chosen)


def may_reduce_precision() -> bool:
    """Whether to use a GPU's float16 and TF32, and a processor's native bfloat16."""
    chosen = os.environ.get("ENGAGEMENT_PRECISION") or "auto"
    if chosen not in ("auto", "float32"):
        raise UserError(f"ENGAGEMENT_PRECISION is {chosen!r}. Use auto or float32.")
    return chosen == "auto"


def is_recomputing() -> bool:
    """Whether results from before this run are passed over, as under `dvc repro --force`."""
    return os.environ.get("ENGAGEMENT_RECOMPUTE", "") not in ("", "0")
