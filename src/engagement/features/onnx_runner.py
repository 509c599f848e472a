"""Running a backbone on a CPU core with ONNX Runtime, about twice as fast as torch."""

import logging
import os
import warnings

import numpy as np

from engagement.features.backbone import Backbone
from engagement.runtime.cache import Cache, content_key
from engagement.runtime.errors import UserError
from engagement.runtime.logic import logic_of

# A pair shares one read of the weights; the activations of more would overflow a core's cache.
BATCH_SIZE = 2


class OnnxRunner:
    """Many threads may call one runner, so the weights are in memory once."""

    batch_size = BATCH_SIZE

    def __init__(self, backbone: Backbone) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            _exported(backbone), options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        # Always a full batch: another shape would pick other kernels, and so other last bits.
        batch = np.stack((pictures * BATCH_SIZE)[:BATCH_SIZE])
        features: np.ndarray = self._session.run(None, {"pictures": batch})[0]
        return features[: len(pictures)]


def _exported(backbone: Backbone) -> bytes:
    cache = Cache("backbones", backbone.cache)
    key = content_key(logic_of(__name__), backbone)
    entry = cache.read(key)
    if entry is None:
        entry = {"onnx": np.frombuffer(_export(backbone), np.uint8)}
        cache.write(key, entry)
    return entry["onnx"].tobytes()


def _export(backbone: Backbone) -> bytes:
    import torch

    from engagement.features.encoder import Encoder

    encoder = Encoder(backbone)
    example = torch.zeros(BATCH_SIZE, backbone.size, backbone.size, 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                encoder, (example,), input_names=["pictures"], verbose=False
            )
    except torch.onnx.OnnxExporterError as error:
        raise UserError(
            f"{backbone.name} cannot run at size {backbone.size}: "
            f"{str(error.__cause__)[:200]}. Choose another size or backbone."
        ) from error
    assert program is not None
    return bytes(program.model_proto.SerializeToString())
