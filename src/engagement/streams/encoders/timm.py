"""A frozen timm backbone: in torch on a GPU, or exported to ONNX, which is faster on a CPU."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field

from engagement.runtime.devices import describe_devices, devices
from engagement.runtime.environment import may_reduce_precision, worker_count
from engagement.runtime.weights import find_weights
from engagement.store.cache import Cache, content_key
from engagement.store.fingerprints import Code
from engagement.streams.encoders.onnx import CPU_BATCH_SIZE, OnnxRunner, OnnxSettings
from engagement.streams.encoders.timm_bfloat16 import (
    Bfloat16Runner,
    Halves,
    halves_that_pass,
    has_native_bfloat16,
)
from engagement.streams.feeder import STILLS_PER_CORE, Feeder, Runner
from engagement.streams.stream import ENCODERS, Encoder, EncoderSettings, Encoding, View


def _has_tag(name: str) -> str:
    architecture, _, tag = name.partition(".")
    if not (architecture and tag) or "/" in name or "\\" in name:
        raise ValueError("give a timm name with its weights tag, such as resnet18.tv_in1k")
    return name


BackboneName = Annotated[str, AfterValidator(_has_tag)]


class TimmSettings(EncoderSettings):
    stills_per_core = STILLS_PER_CORE

    backbone: BackboneName
    grid: int = Field(0, ge=0, le=8)
    layer: int | None = Field(None, ge=1)

    def weight_files(self, folder: Path) -> list[Path]:
        return [find_weights(self.backbone, folder)]

    def with_backbone(self, substitute: str) -> Self:
        """A grid or a layer is tuned to its own backbone, which therefore stays."""
        return self if self.grid or self.layer else self.model_copy(update={"backbone": substitute})


@ENCODERS.register("timm", TimmSettings)
class TimmEncoder(Encoder):
    def __init__(self, settings: TimmSettings, stream: Encoding) -> None:
        self._gpus = []
        if devices() == ["cpu"]:
            runner, self._cpu_precision = _cpu_runner(settings, stream)
            self.feeder = Feeder([runner] * worker_count())
        else:
            from engagement.streams.encoders.timm_torch import Backbone, TorchRunner

            self._gpus = [TorchRunner(Backbone(settings, stream), gpu) for gpu in devices()]
            self.feeder = Feeder(self._gpus)

    @property
    def made_on(self) -> str:  # type: ignore[override]
        """Batches span clips and cards, so this names all that may have had a part."""
        if not self._gpus:
            return describe_devices(["cpu"], self._cpu_precision)
        precisions = {precision for gpu in self._gpus for precision in gpu.precisions}
        return describe_devices(devices(), " or ".join(sorted(precisions)))

    def encode(self, view: View) -> np.ndarray:
        return self.feeder.run(view.pictures())


def _cpu_runner(settings: TimmSettings, stream: Encoding) -> tuple[Runner, str]:
    """With the name of its precision."""

    def cached(make: Callable[[], dict[str, bytes]]) -> dict[str, bytes]:
        cache, code = Cache("backbones", stream.cache), Code.of("timm")
        key = content_key(
            make.__name__, code.fingerprints, settings, stream.size, stream.weights_sha256
        )
        if (entry := cache.read(key)) is None:
            entry = {name: np.frombuffer(model, np.uint8) for name, model in make().items()}
            code.check_unchanged()
            cache.write(key, entry)
        return {name: model.tobytes() for name, model in entry.items()}

    def export() -> dict[str, bytes]:
        from engagement.streams.encoders.timm_torch import Backbone

        return {"onnx": Backbone(settings, stream).export(CPU_BATCH_SIZE)}

    def try_bfloat16() -> dict[str, bytes]:
        model = cached(export)["onnx"]
        halves = halves_that_pass(model, OnnxRunner(model, as_file), stream.size)
        return halves._asdict() if halves else {}

    as_file = OnnxSettings(file=settings.backbone)
    if may_reduce_precision() and has_native_bfloat16() and (passed := cached(try_bfloat16)):
        return Bfloat16Runner(Halves(**passed), worker_count()), "bfloat16"
    return OnnxRunner(cached(export)["onnx"], as_file), "float32"
