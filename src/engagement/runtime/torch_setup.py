"""Making torch fast and repeatable on this machine."""

import ctypes
import os
import platform

import torch

from engagement.runtime.environment import devices, worker_count

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def set_up_torch(threads: int | None = None) -> None:
    """Changes the whole process, so it is for stages and commands, not for library calls."""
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
