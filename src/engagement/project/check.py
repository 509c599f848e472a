"""Checking the whole of params.yaml, which every stage does before it starts."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from engagement.augmentation.settings import AugmentSettings
from engagement.datasets.demo_settings import DemoSettings
from engagement.datasets.settings import DatasetSettings, SplitSettings
from engagement.faces.settings import HaarSettings, MtcnnSettings
from engagement.features.settings import BackboneName, FrameCount, StreamSettings
from engagement.project import paths
from engagement.project.params import PARAMS, load_yaml
from engagement.runtime.settings import Settings, capped, validate
from engagement.training.settings import ModelSettings


def _safe_name(name: str) -> str:
    # Names become folders, and words in commands.
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError("a name is a lower-case letter, then letters, digits and underscores")
    return name


Name = Annotated[str, AfterValidator(_safe_name)]


class Preset(Settings):
    """Caps, and a substitute backbone, laid over the streams and models. Null changes nothing."""

    frames: FrameCount | None
    epochs: Annotated[int, Field(ge=1)] | None
    copies: NonNegativeInt | None
    backbone: BackboneName | None


class Detectors(Settings):
    none: None
    haar: HaarSettings
    mtcnn: MtcnnSettings


class Params(Settings):
    preset: Name
    presets: dict[Name, Preset]
    demo: DemoSettings
    dataset: DatasetSettings
    splits: SplitSettings
    faces: Detectors
    augment: AugmentSettings
    streams: dict[Name, StreamSettings] = Field(min_length=1)
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(min_length=1)
    models: dict[Name, ModelSettings] = Field(min_length=1)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.preset not in self.presets:
            raise ValueError(f"preset: {self.preset} is not one of {', '.join(self.presets)}")
        if self.preset == "demo" and Path(self.dataset.root) != paths.DEMO:
            raise ValueError(
                "preset: demo cuts frames and epochs short, so it is for the demo data alone. "
                "Set `preset: paper`."
            )
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds: name each seed once")
        for name, model in self.models.items():
            try:
                self._check_streams(model)
            except ValueError as error:
                raise ValueError(f"models.{name}.streams: {error}") from error
        return self

    def _check_streams(self, model: ModelSettings) -> None:
        if len(set(model.streams)) < len(model.streams):
            raise ValueError("name each stream once")
        for name in model.streams:
            if name not in self.streams:
                raise ValueError(f"{name} is not one of {', '.join(self.streams)}")
            if bool(self.streams[name].backbone) != (model.network.reads == "features"):
                needed = "a backbone" if model.network.reads == "features" else "`backbone: null`"
                raise ValueError(f"{model.network.name} needs streams with {needed}, unlike {name}")
        streams = [self.resolved_streams()[name] for name in model.streams]
        model.network.check_inputs([stream.frames for stream in streams], streams[0].size)

    def resolved_streams(self) -> dict[str, StreamSettings]:
        """The streams with the preset laid over them."""
        preset = self.presets[self.preset]
        return {
            name: stream.model_copy(
                update={
                    "frames": capped(stream.frames, preset.frames),
                    "backbone": stream.backbone_given(preset.backbone),
                }
            )
            for name, stream in self.streams.items()
        }

    def published_weights(self) -> Iterable[str]:
        """The names of all the weights that the pipeline will need."""
        names = [stream.backbone for stream in self.resolved_streams().values()]
        names += [model.network.pretrained_weights for model in self.models.values()]
        return dict.fromkeys(filter(None, names))


def check_params(path: Path = PARAMS) -> Params:
    return validate(Params, load_yaml(path), path)
