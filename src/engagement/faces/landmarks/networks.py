"""One of Face Landmarker's networks, run by LiteRT on one thread."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from ai_edge_litert.interpreter import Interpreter

ANNOUNCEMENT = b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
STDERR = 2

_loading = threading.Lock()
_announced = threading.Event()


class LiteNetwork:
    """A TFLite model with one input. It must not be shared between threads."""

    def __init__(self, model: bytes) -> None:
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        with _loading, _without_announcement():
            self._interpreter.allocate_tensors()
        (details,) = self._interpreter.get_input_details()
        self._input = self._interpreter.tensor(details["index"])
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, values: np.ndarray, scale: float = 1.0) -> list[np.ndarray]:
        """The flat float32 outputs for `values * scale`, which has no batch axis."""
        np.multiply(values, np.float32(scale), out=self._input()[0])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output).ravel() for output in self._outputs]


@contextmanager
def _without_announcement() -> Iterator[None]:
    """Drop the line that LiteRT's C++ prints once in a process, and that no setting turns off.

    Whatever else reaches stderr meanwhile is passed on.
    """
    if _announced.is_set():
        yield
        return
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(STDERR), "wb") as stderr:
        os.dup2(held.fileno(), STDERR)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), STDERR)
            held.seek(0)
            stderr.write(held.read().replace(ANNOUNCEMENT, b""))
    _announced.set()
