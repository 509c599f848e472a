"""Choosing the torch devices, and making torch fast and repeatable on them."""

import ctypes
import os
import platform
import re
from functools import cache

from engagement.runtime.environment import worker_count
from engagement.runtime.errors import UserError

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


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


def set_up_torch(threads: int | None = None) -> None:
    """Changes the whole process, so it is for stages and commands, not for library calls."""
    import torch

    # Vanishing gradients become denormal numbers, which many processors handle very slowly.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads or worker_count())
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is fresh memory from the kernel, faulted in page by page.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    if devices() != ["cpu"]:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
