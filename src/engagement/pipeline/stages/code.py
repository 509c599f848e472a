"""The first stage: check the whole of params.yaml, and fingerprint each later stage's code."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from engagement.datasets.settings import DatasetSettings, DemoSettings, SplitSettings
from engagement.pipeline import paths
from engagement.pipeline.memory import check_memory
from engagement.pipeline.outputs import dataset_root
from engagement.pipeline.params import PLUGINS, Params, streams_with_copies
from engagement.pipeline.record import package_fingerprints, read_record
from engagement.pipeline.stage import (
    OTHER_PACKAGE,
    code_of,
    copies_file,
    fingerprint_file,
    list_stages,
)
from engagement.runtime.errors import UserError
from engagement.runtime.files import replace_folder, write_json
from engagement.runtime.plugins import load_plugins
from engagement.runtime.settings import Settings, capped, validate
from engagement.runtime.weights import find_weights, weights_folder
from engagement.store.cache import content_key
from engagement.streams.augmentation import AugmentSettings
from engagement.streams.encoders.timm import BackboneName
from engagement.streams.stream import FrameCount, Stream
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


class AllParams(Settings):
    preset: Name
    presets: dict[Name, Preset]
    demo: DemoSettings
    dataset: DatasetSettings
    splits: SplitSettings
    faces: dict[Name, dict[str, Any] | None]
    augment: AugmentSettings
    streams: dict[Name, Stream] = Field(min_length=1)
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
        if own := [name for name, stream in self.streams.items() if stream.detector]:
            raise ValueError(f"streams.{own[0]}.detector: its settings belong under `faces`")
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
            if self.streams[name].encoder.gives != model.network.reads:
                needed = "a backbone" if model.network.reads == "features" else "`backbone: null`"
                raise ValueError(f"{model.network.name} needs streams with {needed}, unlike {name}")
        streams, cap = (
            [self.streams[name] for name in model.streams],
            self.presets[self.preset].frames,
        )
        model.network.check_inputs([capped(each.frames, cap) for each in streams], streams[0].size)


def check_params(params: Params) -> AllParams:
    checked: AllParams = validate(AllParams, params.values, params.path)
    for crop in {*checked.faces, *(stream.crop for stream in checked.streams.values())}:
        params.following(crop)
    return checked


def check_project(params: Params) -> AllParams:
    """Also that this is the pinned package. It loads the plugins, which the params may name."""
    pinned = read_record().fingerprints
    if pinned and pinned != package_fingerprints():
        raise UserError(OTHER_PACKAGE)
    load_plugins(PLUGINS)
    return check_params(params)


def check_resources(params: Params, checked: AllParams) -> None:
    """A wrong name of weights, or too little memory, must not be found after hours of work."""
    for stream in params.streams().values():
        stream.encoder.weight_files(weights_folder(None))
    for name in filter(None, (m.network.pretrained_weights for m in checked.models.values())):
        find_weights(name)
    check_memory(params)


def code(params: Params) -> None:
    checked = check_project(params)
    # Without videos, no backbone will run.
    if Path(checked.dataset.root) == paths.DEMO or dataset_root(params).exists():
        check_resources(params, checked)
    files = code_files(params, checked)
    with replace_folder(paths.CODE) as folder:
        for file, content in files.items():
            write_json(folder / file.name, content)


def code_files(params: Params, checked: AllParams) -> dict[Path, Any]:
    """The content of each file in data/code: what a stage depends on, and DVC cannot be told."""
    stages = list_stages(params)
    files: dict[Path, Any] = {
        fingerprint_file(name, key): code_of(params, name, key).fingerprints
        for name, _, key in stages
    }
    copied = streams_with_copies(checked.models.values(), checked.dataset.target)
    files |= {copies_file(name): name in copied for name in checked.streams}
    of_models = {fingerprint_file(s.name, s.key) for s in stages if s.section == "models"}
    behind_streams = content_key(
        checked.model_dump(mode="json", exclude={"models", "seeds"}),
        {file.name: content for file, content in files.items() if file not in of_models},
    )
    return files | {
        paths.CODE / f"middle.{name}.json": behind_streams if model.streams[1:-1] else None
        for name, model in checked.models.items()
    }
