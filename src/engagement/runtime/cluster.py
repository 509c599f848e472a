"""A Dask cluster as a `concurrent.futures` executor."""

import os
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from typing import Any

from engagement.runtime.errors import UserError


@contextmanager
def open_cluster(address: str) -> Iterator[futures.Executor]:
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
