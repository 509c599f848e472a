"""MTCNN's three networks (Zhang et al., 2016), with the weights of the `mtcnn` package (MIT).

They are so small that a call's overhead decides their speed, so they run in ONNX Runtime.
"""

import io
from collections.abc import Callable
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from engagement.runtime.onnx_runtime import open_session
from engagement.store.cache import Cache, content_key
from engagement.store.fingerprints import Code

Network = Callable[[np.ndarray], np.ndarray]
"""From float32 (batch, height, width, 3) RGB, 0 to 255, to (batch, outputs, rows, columns).

The outputs are four box offsets, ten landmark values for O-Net alone, and the face's probability.
"""


@cache
def proposal_network() -> Network:
    """P-Net: outputs for each 12×12 window of an image, at a stride of 2."""
    return _load("pnet", pools=[2, 0, 0])


@cache
def refine_network() -> Network:
    """R-Net: outputs for a 24×24 patch."""
    return _load("rnet", pools=[3, 3, 0, 0])


@cache
def output_network() -> Network:
    """O-Net: outputs for a 48×48 patch."""
    return _load("onet", pools=[3, 3, 2, 0, 0])


def _load(name: str, pools: list[int]) -> Network:
    """The model is cached, because importing `onnx` takes longer than searching a clip does."""
    cache, code = Cache("backbones"), Code.of("mtcnn")
    if (entry := cache.read(key := content_key(name, code.fingerprints))) is None:
        entry = {"onnx": np.frombuffer(_as_onnx(name, pools), np.uint8)}
        code.check_unchanged()
        cache.write(key, entry)
    session = open_session(entry["onnx"].tobytes())
    return lambda batch: session.run(None, {"pixels": batch})[0]


def _as_onnx(name: str, pools: list[int]) -> bytes:
    """`pools` has the side of the pooling that follows each layer, or 0."""
    import joblib
    import lz4.frame
    from onnx import TensorProto, helper, numpy_helper

    # Importing the package would import TensorFlow.
    file = Path(str(distribution("mtcnn").locate_file(f"mtcnn/assets/weights/{name}.lz4")))
    # Left to decompress it, joblib closes the file too early, and Python prints a traceback.
    arrays = joblib.load(io.BytesIO(lz4.frame.decompress(file.read_bytes())))
    nodes: list[Any] = []
    constants: list[Any] = []

    def apply(operation: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for given in inputs:
            if not isinstance(given, str):
                constants.append(numpy_helper.from_array(given, f"constant{len(constants)}"))
            names.append(given if isinstance(given, str) else constants[-1].name)
        nodes.append(helper.make_node(operation, names, [f"value{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    pixels = apply("Transpose", "pixels", perm=[0, 3, 1, 2])
    value = apply("Mul", apply("Sub", pixels, np.array(127.5, "f4")), np.array(1 / 128, "f4"))
    for layer, pool in enumerate(pools):
        weight, bias, slope = arrays[3 * layer : 3 * layer + 3]
        if weight.ndim == 2:  # a dense layer, which reads 3×3 features by column, then row
            weight = weight.reshape(3, 3, -1, len(bias)).swapaxes(0, 1)
        value = apply("Conv", value, weight.transpose(3, 2, 0, 1), bias)
        value = apply("PRelu", value, slope.reshape(-1, 1, 1))
        if pool:  # At these sizes, rounding up is what Keras calls "same" padding.
            value = apply("MaxPool", value, kernel_shape=[pool] * 2, strides=[2, 2], ceil_mode=1)
    heads = arrays[3 * len(pools) :]
    *regressions, logits = (
        apply("Conv", value, weight.reshape(-1, len(bias)).T[..., None, None], bias)
        for weight, bias in zip(heads[::2], heads[1::2], strict=True)
    )
    face = apply("Gather", apply("Softmax", logits, axis=1), np.array([1]), axis=1)
    output = apply("Concat", *regressions, face, axis=1)
    given = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [None, None, None, 3])
    taken = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, name, [given], [taken], constants)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())
