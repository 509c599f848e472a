"""The machine: read from ENGAGEMENT_* variables, so that changing it reruns nothing."""

import ctypes
import os
import re
from functools import cache
from pathlib import Path

from engagement.runtime.errors import UserError

# Any DVC project has a dvc.yaml and a params.yaml.
PROJECT_MARK = "src/engagement/project/stage.py"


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


def scheduler_address() -> str | None:
    return os.environ.get("ENGAGEMENT_SCHEDULER") or None


def worker_count() -> int:
    chosen = os.environ.get("ENGAGEMENT_WORKERS")
    if not chosen:
        from joblib import cpu_count  # unlike os.cpu_count, it honours SLURM and container limits

        return int(cpu_count())
    if not chosen.isdecimal() or int(chosen) < 1:
        raise UserError(f"ENGAGEMENT_WORKERS is {chosen!r}. Set it to 1 or more, or unset it.")
    return int(chosen)


def devices() -> list[str]:
    """The torch devices to work on: every GPU, or else the CPU."""
    chosen = os.environ.get("ENGAGEMENT_DEVICE") or "auto"
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", chosen):
        raise UserError(f"ENGAGEMENT_DEVICE is {chosen!r}. Use auto, cpu, cuda or cuda:<number>.")
    if chosen == "cpu":
        return ["cpu"]
    gpus = [gpu for gpu in _gpus() if chosen in ("auto", "cuda", gpu)]
    if not gpus and chosen != "auto":
        raise UserError(
            f"ENGAGEMENT_DEVICE is {chosen!r}, but PyTorch finds no such GPU. "
            "Unset it to use the best device available."
        )
    return gpus or ["cpu"]


@cache
def _gpus() -> list[str]:
    # Looking for the driver first spares machines without one the seconds that torch takes to load.
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return []
    import torch

    return [f"cuda:{number}" for number in range(torch.cuda.device_count())]
