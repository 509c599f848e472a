"""A frozen timm backbone: in torch on a GPU, or exported to ONNX, which is faster on a CPU."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field

from engagement.runtime.devices import describe_devices, devices
from engagement.runtime.environment import worker_count
from engagement.runtime.weights import find_weights
from engagement.store.cache import Cache, content_key
from engagement.store.fingerprints import Code
from engagement.streams.encoders.onnx import CPU_BATCH_SIZE, OnnxRunner, OnnxSettings
from engagement.streams.feeder import Feeder
from engagement.streams.stream import ENCODERS, Encoder, EncoderSettings, Encoding, View


def _has_tag(name: str) -> str:
    architecture, _, tag = name.partition(".")
    if not (architecture and tag) or "/" in name or "\\" in name:
        raise ValueError("give a timm name with its weights tag, such as resnet18.tv_in1k")
    return name


BackboneName = Annotated[str, AfterValidator(_has_tag)]


class TimmSettings(EncoderSettings):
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
            runner = OnnxRunner(_exported(settings, stream), OnnxSettings(file=settings.backbone))
            self.feeder = Feeder([runner] * worker_count())
        else:
            from engagement.streams.encoders.timm_torch import Backbone, TorchRunner

            self._gpus = [TorchRunner(Backbone(settings, stream), gpu) for gpu in devices()]
            self.feeder = Feeder(self._gpus)

    @property
    def made_on(self) -> str:  # type: ignore[override]
        """Batches span clips and cards, so this names all that may have had a part."""
        if not self._gpus:
            return Encoder.made_on
        precisions = {precision for gpu in self._gpus for precision in gpu.precisions}
        return describe_devices(devices(), " or ".join(sorted(precisions)))

    def encode(self, view: View) -> np.ndarray:
        return self.feeder.run(view.pictures())


def _exported(settings: TimmSettings, stream: Encoding) -> bytes:
    cache = Cache("backbones", stream.cache)
    key = content_key(Code.of("timm").fingerprints, settings, stream.size, stream.weights_sha256)
    if (entry := cache.read(key)) is None:
        from engagement.streams.encoders.timm_torch import Backbone

        entry = {"onnx": np.frombuffer(Backbone(settings, stream).export(CPU_BATCH_SIZE), np.uint8)}
        Code.of("timm").check_unchanged()
        cache.write(key, entry)
    return entry["onnx"].tobytes()
