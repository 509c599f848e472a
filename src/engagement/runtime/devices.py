"""Choosing the torch devices, and making torch fast and repeatable on them."""

import ctypes
import multiprocessing
import os
import platform
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from engagement.runtime.environment import may_reduce_precision, worker_count
from engagement.runtime.errors import UserError
from engagement.runtime.heap import keep_freed_memory

BUILDS = "https://pytorch.org/get-started/locally/"
_choosing = threading.Lock()


def devices() -> list[str]:
    """The torch devices to work on: every GPU that works, or else the CPU."""
    chosen = os.environ.get("ENGAGEMENT_DEVICE") or "auto"
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", chosen):
        raise UserError(f"ENGAGEMENT_DEVICE is {chosen!r}. Use auto, cpu, cuda or cuda:<number>.")
    if chosen == "cpu":
        return ["cpu"]
    with _choosing:
        return _choose(chosen)


def describe_devices(used: list[str], precision: str) -> str:
    """As stored beside features, such as "NVIDIA L4, float16"."""
    names = set(map(_name, used))
    return f"{names.pop() if len(names) == 1 else 'several kinds of GPU'}, {precision}"


def _name(device: str) -> str:
    if device == "cpu":
        return device
    import torch

    return torch.cuda.get_device_name(device)


@cache
def _choose(chosen: str) -> list[str]:
    faults = _try_gpus(chosen) if _has_driver() else {}
    gpus = [gpu for gpu, fault in faults.items() if not fault]
    notes = [f"Skipped {gpu}: {fault}" for gpu, fault in faults.items() if fault]
    if notes:
        notes.append("To use it, install a torch that suits the card and its driver: " + BUILDS)
    if not gpus and chosen != "auto":
        refusal = f"ENGAGEMENT_DEVICE is {chosen!r}, but PyTorch finds no such GPU that works."
        raise UserError("\n".join([f"{refusal} Unset it to use the best device.", *notes]))
    if not multiprocessing.parent_process():  # each worker would say the same
        names = ", ".join(f"{gpu} ({_name(gpu)})" for gpu in gpus)
        print(*notes, f"Device: {names or 'cpu'}", sep="\n", file=sys.stderr, flush=True)
    return gpus or ["cpu"]


def _has_driver() -> bool:
    """Asking this first spares machines without one the seconds that torch takes to load."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _try_gpus(chosen: str) -> dict[str, str | None]:
    """What is wrong with each chosen card. Torch also counts those that it cannot use."""
    import torch

    if not torch.backends.cuda.is_built():
        return {"the GPU": f"torch {torch.__version__} was built without CUDA"}
    faults: dict[str, str | None] = {}
    for gpu in (f"cuda:{number}" for number in range(torch.cuda.device_count())):
        if chosen in ("auto", "cuda", gpu):
            try:
                with warnings.catch_warnings(action="ignore"):  # they repeat the error at length
                    _compute_on(gpu)
                faults[gpu] = None
            except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
                faults[gpu] = str(error).strip().partition("\n")[0] or type(error).__name__
    return faults


def _compute_on(device: str) -> None:
    """Torch's own kernels, cuDNN and cuBLAS each support their own range of cards."""
    import torch

    ones = torch.ones(1, 3, 8, 8, device=device)
    (torch.nn.functional.conv2d(ones, ones) + ones @ ones).cpu()


def use_full_float32() -> None:
    """For the whole process. Recent cards otherwise convolve in TF32, with float16's precision."""
    import torch

    torch.backends.cudnn.allow_tf32 = False


@contextmanager
def allowing_tf32() -> Iterator[None]:
    """Meanwhile a GPU may round the factors of products to TF32. Sums stay in float32."""
    import torch

    products, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    before = products.allow_tf32, cudnn.allow_tf32
    products.allow_tf32 = cudnn.allow_tf32 = may_reduce_precision()
    try:
        yield
    finally:
        products.allow_tf32, cudnn.allow_tf32 = before


def has_avx512() -> bool:
    import torch

    return torch.backends.cpu.get_cpu_capability() == "AVX512"


@cache
def is_amd() -> bool:
    facts = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else platform.processor()
    return "AuthenticAMD" in facts


def set_up_torch(threads: int | None = None) -> None:
    """Changes the whole process, so it is for stages and commands, not for library calls."""
    import torch

    # Vanishing gradients become denormal numbers, which many processors handle very slowly.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads or worker_count())
    keep_freed_memory()
    if devices() != ["cpu"]:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        use_full_float32()
