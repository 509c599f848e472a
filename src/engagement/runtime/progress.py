"""Progress with time remaining: a bar in a terminal, occasional lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LOG_INTERVAL_S = 30


@contextmanager
def show_progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps."""
    if not sys.stderr.isatty():
        yield _line_logger(label, total)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    with Progress(
        *columns, console=Console(stderr=True), transient=True, speed_estimate_period=300
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def _line_logger(label: str, total: int) -> Callable[[], None]:
    started = logged = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, logged
        done += 1
        if (now := time.monotonic()) - logged >= LOG_INTERVAL_S:
            logged = now
            left = timedelta(seconds=round((now - started) / done * (total - done)))
            print(f"{label}: {done}/{total}, {left} left", file=sys.stderr, flush=True)

    return advance
