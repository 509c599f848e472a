"""Running per-clip work on local processes, local threads or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from engagement.runtime.cluster import open_cluster
from engagement.runtime.environment import scheduler_address, worker_count
from engagement.runtime.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough to keep a large cluster busy, and few enough that waiting jobs take no memory.
MAX_IN_FLIGHT = 512


def map_unordered(
    executor: futures.Executor, work: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[tuple[Item, Result], None, None]:
    """Yield each item with its result as soon as that is ready."""
    waiting = iter(items)
    running: dict[futures.Future[Result], Item] = {}
    try:
        while True:
            for item in islice(waiting, MAX_IN_FLIGHT - len(running)):
                running[executor.submit(work, item)] = item
            if not running:
                return
            finished, _ = futures.wait(running, return_when=futures.FIRST_COMPLETED)
            # Successes come first, so that a failure loses no finished work.
            for future in sorted(finished, key=lambda future: future.exception() is not None):
                yield running.pop(future), future.result()
    except futures.BrokenExecutor as error:
        raise UserError(
            "A worker process died, perhaps for lack of memory. Finished clips are kept: run the "
            "command again, with a smaller ENGAGEMENT_WORKERS if it dies again."
        ) from error
    finally:
        for future in running:
            future.cancel()


@contextmanager
def open_executor(*, threads: bool = False) -> Iterator[futures.Executor]:
    """The cluster when one is named, or else a worker per core.

    Threads suit work that shares one model in memory and spends its time outside Python.
    """
    if address := scheduler_address():
        with open_cluster(address) as executor:
            yield executor
    elif threads:
        with futures.ThreadPoolExecutor(worker_count()) as executor:
            yield executor
    else:
        context = multiprocessing.get_context("spawn")
        with futures.ProcessPoolExecutor(worker_count(), context, _start_worker) as executor:
            yield executor


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after their parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
