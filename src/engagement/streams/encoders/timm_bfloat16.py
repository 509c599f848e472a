"""An exported backbone in bfloat16, run by OpenVINO, and the trial that it must pass first.

The first layers stay in float32. There, a dim picture is a small signal on a large offset, which
bfloat16's eight bits would lose.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from engagement.streams.encoders.onnx import CPU_BATCH_SIZE
from engagement.streams.feeder import Runner, fill_batch, run_in_batches

# Every frame is to reach 0.999, and the worst frames of real videos are worse than the trial's.
LEAST_TRIAL_COSINE = 0.9996


class Halves(NamedTuple):
    """Two ONNX models, of which the first feeds the second."""

    float32: bytes
    bfloat16: bytes


def has_native_bfloat16() -> bool:
    """OpenVINO prefers bfloat16 exactly where the processor multiplies in it."""
    return bool(_core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name() == "bf16")


class Bfloat16Runner:
    """Up to `threads` threads may call one runner, so the weights are in memory once."""

    batch_size = CPU_BATCH_SIZE

    def __init__(self, halves: Halves, threads: int = 1) -> None:
        # One thread for each batch, so that the number of cores cannot change a sum's order.
        options = {
            "NUM_STREAMS": str(threads),
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,
        }
        self._halves = [
            _core().compile_model(
                _core().read_model(half), "CPU", options | {"INFERENCE_PRECISION_HINT": precision}
            )
            for half, precision in zip(halves, ("f32", "bf16"), strict=True)
        ]

    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        values = fill_batch(pictures, self.batch_size)
        for half in self._halves:
            values = half.create_infer_request().infer(values, share_inputs=True)[0]
        return values[: len(pictures)]


def halves_that_pass(model: bytes, exact: Runner, size: int) -> Halves | None:
    """The model in halves, unless their features stray from those of its float32 runner."""
    if not (halves := split(model)):
        return None
    pictures = _trial_pictures(size)
    try:
        found = run_in_batches(Bfloat16Runner(halves), pictures)
    except RuntimeError:  # the model has an operator that OpenVINO lacks
        return None
    expected = run_in_batches(exact, pictures)
    return halves if cosines(found, expected).min() >= LEAST_TRIAL_COSINE else None


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(rows,), from two arrays of (rows, width)."""
    first, second = first.astype(float), second.astype(float)
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray((first * second).sum(1) / np.maximum(lengths, np.finfo(float).tiny))


def split(model: bytes) -> Halves | None:
    """Cut where the first convolutions have condensed the pictures.

    That is the first tensor that is no larger than they are, and is all that later layers need.
    """
    import onnx
    from onnx.utils import Extractor

    whole = onnx.load_from_string(model)
    graph, (source,), (result,) = whole.graph, whole.graph.input, whole.graph.output
    sizes = {
        value.name: math.prod(side.dim_value for side in value.type.tensor_type.shape.dim)
        for value in (source, *graph.value_info)
    }
    last_use = {name: number for number, node in enumerate(graph.node) for name in node.input}
    needed, has_convolved = {source.name}, False
    for number, node in enumerate(graph.node):
        if needed.intersection(node.input):
            has_convolved |= node.op_type == "Conv"
            needed = {name for name in (*needed, *node.output) if last_use.get(name, 0) > number}
        if has_convolved and len(needed) == 1 and sizes[cut := min(needed)] <= sizes[source.name]:
            extract = Extractor(whole).extract_model
            parts = extract([source.name], [cut]), extract([cut], [result.name])
            return Halves(*(part.SerializeToString() for part in parts))
    return None


def _trial_pictures(size: int) -> list[np.ndarray]:
    """A portrait, its face and that face from afar, in good and bad light; and flat greys."""
    from matplotlib import cbook
    from PIL import Image

    with Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)) as file:
        portrait = np.asarray(file)
    face = portrait[100:340, 150:370]
    far_face = cv2.resize(face, (24, 24), interpolation=cv2.INTER_AREA)
    views = [cv2.resize(v, (size, size), interpolation=cv2.INTER_AREA) for v in (portrait, face)]
    views.append(cv2.resize(far_face, (size, size)))
    lights = (1, 0), (0.3, 0), (0.1, 0), (0.03, 0), (0.1, 200)
    lit = [(view * gain + haze).astype(np.uint8) for gain, haze in lights for view in views]
    return lit + [np.full_like(lit[0], grey) for grey in (0, 1, 16, 128, 255)]


@cache
def _core() -> Any:
    import openvino  # engagement/__init__.py has blocked its telemetry

    return openvino.Core()
