"""Feeding pictures from decoding threads to the backbone's runners, on CPU and GPU alike."""

import queue
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol

import numpy as np

# How long a runner waits for the next picture before it starts on a batch that is not full.
BATCH_WAIT_S = 0.02
# A thread waits for its clip's features, so one still for each core would leave batches half empty.
STILLS_PER_CORE = 4


class Runner(Protocol):
    batch_size: int

    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        """Up to `batch_size` uint8 (size, size, 3) pictures to float32 (pictures, width)."""


def fill_batch(pictures: list[np.ndarray], batch_size: int) -> np.ndarray:
    """Repeats the pictures: another shape would pick other kernels, and so other last bits."""
    return np.stack((pictures * batch_size)[:batch_size])


def run_in_batches(runner: Runner, pictures: list[np.ndarray]) -> np.ndarray:
    """float32 (pictures, width), computed in this thread."""
    starts = range(0, len(pictures), runner.batch_size)
    return np.concatenate([runner(pictures[at : at + runner.batch_size]) for at in starts])


class Feeder:
    """A bounded queue of pictures, and a thread for each runner. Batches span clips."""

    def __init__(self, runners: Sequence[Runner]) -> None:
        capacity = max(16, 2 * sum(runner.batch_size for runner in runners))
        self._queue: queue.Queue[tuple[np.ndarray, Future[np.ndarray]]] = queue.Queue(capacity)
        self._filling = threading.Lock()
        for runner in runners:
            threading.Thread(target=self._serve, args=(runner,), daemon=True).start()

    def submit(self, pictures: Iterable[np.ndarray]) -> list[Future[np.ndarray]]:
        """Queue each picture, waiting while the queue is full. A repeated object is run once."""
        results: list[Future[np.ndarray]] = []
        previous = None
        for picture in pictures:
            if picture is previous:
                results.append(results[-1])
            else:
                results.append(Future())
                self._queue.put((picture, results[-1]))
            previous = picture
        return results

    def run(self, pictures: Iterable[np.ndarray]) -> np.ndarray:
        """float32 (pictures, width)"""
        return np.stack([row.result() for row in self.submit(pictures)])

    def _serve(self, runner: Runner) -> None:
        while True:
            # One runner fills its batch at a time, or each might be left with half of one.
            with self._filling, suppress(queue.Empty):
                batch = [self._queue.get()]
                while len(batch) < runner.batch_size:
                    batch.append(self._queue.get(timeout=BATCH_WAIT_S))
            try:
                rows = runner([picture for picture, _ in batch])
            except Exception as error:  # raised again in the threads that wait for these
                for _, result in batch:
                    result.set_exception(error)
            else:
                for (_, result), row in zip(batch, rows, strict=True):
                    result.set_result(row)
