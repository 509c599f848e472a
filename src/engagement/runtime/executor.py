"""Running per-clip work on local processes, local threads or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from itertools import islice
from typing import Any

from engagement.runtime.environment import worker_count
from engagement.runtime.errors import UserError

# Enough to keep a large cluster busy, and few enough that waiting jobs take no memory.
MAX_IN_FLIGHT = 512


def map_unordered[Item, Result](
    executor: futures.Executor, work: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[tuple[Item, Result]]:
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
def open_executor(*, threads: bool = False, per_core: int = 1) -> Iterator[futures.Executor]:
    """The cluster when one is named, or else a worker per core.

    Threads suit work that shares one model in memory and spends its time outside Python.
    There are `per_core` of them for each core.
    """
    if address := os.environ.get("ENGAGEMENT_SCHEDULER"):
        with _open_cluster(address) as executor:
            yield executor
    elif threads:
        with futures.ThreadPoolExecutor(per_core * worker_count()) as executor:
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


@contextmanager
def _open_cluster(address: str) -> Iterator[futures.Executor]:
    try:
        from distributed import Client
        from distributed.cfexecutor import ClientExecutor
    except ImportError as error:
        raise UserError(
            "ENGAGEMENT_SCHEDULER needs Dask. Install it with: pip install 'dask[distributed]'"
        ) from error

    class ClusterExecutor(ClientExecutor):
        def submit(self, work: Callable[..., Any], *arguments: Any) -> Any:  # type: ignore[override]
            return super().submit(_on_cluster_worker, work, *arguments)

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at ENGAGEMENT_SCHEDULER={address} ({error}). "
            "Start one, or unset the variable to work on this machine."
        ) from error
    with client:
        print(f"Working on the Dask cluster at {address}: {len(client.nthreads())} workers so far")
        yield ClusterExecutor(client, pure=False)


def _on_cluster_worker(work: Callable[..., Any], *arguments: Any) -> Any:
    from distributed import get_worker

    # Several workers may share a node, so each keeps to the threads that Dask gave it.
    os.environ["ENGAGEMENT_WORKERS"] = str(get_worker().state.nthreads)
    return work(*arguments)
