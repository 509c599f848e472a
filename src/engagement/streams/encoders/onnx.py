"""Any ONNX file that takes a batch of pictures, run by ONNX Runtime."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from engagement.runtime.devices import describe_devices, devices
from engagement.runtime.environment import worker_count
from engagement.runtime.errors import UserError
from engagement.runtime.onnx_runtime import import_runtime, open_session
from engagement.streams.feeder import STILLS_PER_CORE, Feeder, fill_batch
from engagement.streams.stream import ENCODERS, Encoder, EncoderSettings, Encoding, View

# A pair shares one read of the weights; the activations of more would overflow a core's cache.
CPU_BATCH_SIZE, GPU_BATCH_SIZE = 2, 64
CUDA = "CUDAExecutionProvider"


class OnnxSettings(EncoderSettings):
    """The network is given (pixel / 255 - mean) / std, or the pixels if it takes uint8."""

    stills_per_core = STILLS_PER_CORE

    file: str = Field(pattern=r"^[^/\\]+$")
    """A name in the weights folder, where DVC sees it change."""
    mean: tuple[float, ...] | None = None
    std: tuple[PositiveFloat, ...] | None = None
    channels: Literal["rgb", "bgr"] = "rgb"
    output: str | None = None

    def weight_files(self, folder: Path) -> list[Path]:
        """The file, then those that hold its tensors."""
        import onnx

        file = folder / self.file
        try:
            tensors = onnx.load(file, "protobuf", load_external_data=False).graph.initializer
        except Exception as error:  # protobuf's and the system's errors share no narrower base
            raise UserError(
                f"{file} is missing or is no ONNX file. Put the model there."
            ) from error
        names = {e.value for tensor in tensors for e in tensor.external_data if e.key == "location"}
        return [file, *(folder / name for name in sorted(names))]


class OnnxRunner:
    """Many threads may call one runner, so the weights are in memory once."""

    def __init__(self, model: bytes | Path, settings: OnnxSettings, device: str = "cpu") -> None:
        cuda = [(CUDA, {"device_id": device[5:], "use_tf32": "0"})] * (device != "cpu")
        self._session = open_session(model, cuda)
        # ONNX Runtime falls back on the CPU when its CUDA libraries do not load.
        self.device = device if CUDA in self._session.get_providers() else "cpu"
        self._settings = settings
        (self._input,) = self._session.get_inputs()
        self._output = settings.output or self._session.get_outputs()[0].name
        fixed = isinstance(self._input.shape[0], int) and self._input.shape[0]
        self.batch_size = fixed or (CPU_BATCH_SIZE if self.device == "cpu" else GPU_BATCH_SIZE)

    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        batch = self._prepare(fill_batch(pictures, self.batch_size))
        (rows,) = self._session.run([self._output], {self._input.name: batch})
        return np.reshape(rows, (self.batch_size, -1))[: len(pictures)]

    def _prepare(self, batch: np.ndarray) -> np.ndarray:
        settings, shape, kind = self._settings, self._input.shape, self._input.type
        channels_last = shape[-1] in (1, 3)
        if shape[-1 if channels_last else 1] == 1:
            batch = (batch @ [0.299, 0.587, 0.114]).round().astype(np.uint8)[..., None]
        elif settings.channels == "bgr":
            batch = batch[..., ::-1]
        if kind != "tensor(uint8)":
            if not (settings.mean and settings.std):
                raise ValueError("it takes floats, so give the `mean` and `std` that it expects")
            mean, std = (np.array(values, np.float32) for values in (settings.mean, settings.std))
            scaled = (batch / np.float32(255) - mean) / std
            batch = scaled.astype(np.float16 if kind == "tensor(float16)" else np.float32)
        return np.ascontiguousarray(batch if channels_last else batch.transpose(0, 3, 1, 2))


@ENCODERS.register("onnx", OnnxSettings)
class OnnxEncoder(Encoder):
    def __init__(self, settings: OnnxSettings, stream: Encoding) -> None:
        file = stream.weights[0]
        places = devices() if CUDA in import_runtime().get_available_providers() else ["cpu"]
        try:
            runners = [OnnxRunner(file, settings, device) for device in places]
            runners[0]([np.zeros((stream.size, stream.size, 3), np.uint8)])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise UserError(
                f"{file} does not run on one input of {stream.size}-pixel pictures: "
                f"{str(error)[:400]}. Check the stream's size and its encoder's settings."
            ) from error
        on_gpus = [runner for runner in runners if runner.device != "cpu"]
        if not on_gpus and devices() != ["cpu"]:
            warnings.warn(
                f"{file} runs on the CPU. Install an onnxruntime-gpu that suits the card's driver.",
                stacklevel=1,
            )
        runners = on_gpus or runners[:1] * worker_count()
        self.made_on = describe_devices([each.device for each in runners], "the file's precision")
        self.feeder = Feeder(runners)

    def encode(self, view: View) -> np.ndarray:
        return self.feeder.run(view.pictures())
