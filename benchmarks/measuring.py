"""Timing commands, and the processor's own limit."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from engagement.pipeline.project.dvc import child_environment
from engagement.runtime.environment import worker_count

# Linux reports a child's peak as at least its parent's size, so a small process goes between.
LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=sys.stderr)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float  # of the largest process
    output: str


def timed(*command: object, cwd: Path, **variables: object) -> Timing:
    """Run a command to its end, start-up included."""
    environment = child_environment(**{name: str(value) for name, value in variables.items()})
    started = time.perf_counter()
    finished = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
    )
    if finished.returncode:
        sys.exit(f"{command} failed:\n{finished.stderr}")
    return Timing(time.perf_counter() - started, int(finished.stdout) / 1024, finished.stderr)


def matrix_product_gflops(dtype: torch.dtype = torch.float32, threads: int | None = None) -> float:
    """The rate of a large product, by the faster of torch's two libraries."""
    torch.set_num_threads(threads or worker_count())
    clock = time.process_time if threads == 1 else time.perf_counter
    side = 2048
    dense = torch.randn(side, side, dtype=dtype)
    seconds = []
    for matrix in (dense, dense.to_mkldnn()):
        for _ in range(4):
            started = clock()
            torch.nn.functional.linear(matrix, matrix)
            seconds.append(clock() - started)
    return 2 * side**3 / min(seconds) / 1e9
