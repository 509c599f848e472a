"""A Dask scheduler and two worker processes on the loopback address."""

import json
from contextlib import ExitStack, contextmanager

from distributed import Client

from tests.projects import stopping, wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster(project, folder):
    file = folder / "scheduler.json"
    variables = {"DASK_LOGGING__DISTRIBUTED": "error"}
    with ExitStack() as running:

        def start(*command):
            process = project.start("dask", *command, *LOOPBACK, variables=variables)
            return running.enter_context(stopping(process))

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"), scheduler)
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers
