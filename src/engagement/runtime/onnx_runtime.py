"""ONNX Runtime, with its telemetry off."""

import os
from collections.abc import Sequence
from typing import Any


def import_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
    import onnxruntime

    return onnxruntime


def open_session(model: Any, providers: Sequence[Any] = ()) -> Any:
    """A session on one thread, which many threads may call at once. `model` is bytes or a path."""
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return runtime.InferenceSession(model, options, [*providers, "CPUExecutionProvider"])
