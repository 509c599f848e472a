"""Naming the kind of processor, and making one with AVX-512 act as if it had only AVX2."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import torch

from engagement.runtime.devices import devices
from engagement.runtime.environment import worker_count
from engagement.streams.encoders.timm_bfloat16 import has_native_bfloat16

LIBRARY = "avx2.so"


def is_held_to_avx2() -> bool:
    return os.environ.get("LD_PRELOAD", "").endswith(LIBRARY)


def describe_processor() -> str:
    """Such as "2 cores of AMD EPYC (family 26), with AVX-512 and bfloat16"."""
    facts = dict(re.findall(r"(?m)^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    name = f"{facts['model name']} (family {facts['cpu family']})"
    vectors = torch.backends.cpu.get_cpu_capability().replace("AVX512", "AVX-512")
    kind = f"{'held to' if is_held_to_avx2() else 'with'} {vectors}"
    gpus = "".join(f", and {torch.cuda.get_device_name(d)}" for d in devices() if d != "cpu")
    kind += gpus or " and bfloat16" * has_native_bfloat16()
    return f"{worker_count()} core{'s' * (worker_count() > 1)} of {name}, {kind}"


def run_held_to_avx2(*command: object) -> int:
    """The exit code. The command's own children are held too."""
    with tempfile.TemporaryDirectory() as scratch:
        library, source = Path(scratch) / LIBRARY, Path(__file__).with_name("avx2.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-O2", source, "-o", library], check=True)
        held = os.environ | {"LD_PRELOAD": str(library)}
        return subprocess.run(list(map(str, command)), env=held).returncode
