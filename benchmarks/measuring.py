"""Timing commands, and the rows in which benchmarks report."""

import statistics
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


def spread(values: list[float], digits: int = 1) -> str:
    """The median and, for more than one value, the range."""
    text = f"{statistics.median(values):.{digits}f}"
    return text + f" ({min(values):.{digits}f}–{max(values):.{digits}f})" * (len(values) > 1)


def print_table(title: str, rows: list[dict[str, object]]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print(
        f"\n### {title}\n", *("| " + " | ".join(map(str, line)) + " |" for line in lines), sep="\n"
    )
    sys.stdout.flush()


def matrix_product_gflops() -> float:
    """The float32 rate of a large product on every core, by the faster of torch's two libraries."""
    torch.set_num_threads(worker_count())
    side = 2048
    dense = torch.randn(side, side)
    seconds = []
    for matrix in (dense, dense.to_mkldnn()):
        for _ in range(6):
            started = time.perf_counter()
            torch.nn.functional.linear(matrix, matrix)
            seconds.append(time.perf_counter() - started)
    return 2 * side**3 / min(seconds) / 1e9
