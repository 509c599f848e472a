"""Reading params.yaml one key at a time, so that a stage's params are plain to see."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML, YAMLError

from engagement.runtime.errors import UserError
from engagement.runtime.registry import Registry
from engagement.runtime.settings import capped, validate

if TYPE_CHECKING:  # these take a while to import, and most stages need neither
    from engagement.streams.stream import Following, Stream
    from engagement.training.settings import ModelSettings

PARAMS = Path("params.yaml")
PLUGINS = Path("plugins")


def load_yaml(path: Path) -> Any:
    """Parse as DVC does: PyYAML would read 1e-3 as text."""
    try:
        return YAML(typ="safe", pure=True).load(path)
    except FileNotFoundError as error:
        raise UserError(
            f"{path} is missing. Run this in a project's folder; `engagement init` makes one."
        ) from error
    except YAMLError as error:
        raise UserError(f"{path} cannot be read as YAML: {error}") from error


def uses_copies(model: ModelSettings, default_target: str) -> bool:
    """The copies are of the clips whose label is rare in the default target."""
    return model.training.augmented and (model.target or default_target) == default_target


def streams_with_copies(models: Iterable[ModelSettings], default_target: str) -> set[str]:
    return {s for model in models if uses_copies(model, default_target) for s in model.streams}


class Params:
    def __init__(self, path: Path = PARAMS) -> None:
        self.path, self.values = path, load_yaml(path)
        self.declared: list[str] | None = None
        """In a stage, the keys that DVC tracks for it. No others may decide its result."""
        folder = path.absolute().parent
        # As with git, a folder above this one that someone else owns is not trusted.
        is_trusted = folder == Path.cwd() or folder.stat().st_uid == Path.home().stat().st_uid
        Registry.plugin_folder = folder / PLUGINS if is_trusted else None

    def look_up(self, key: str) -> Any:
        """The value at a dotted key, as it is written."""
        value = self.values
        for part in key.split("."):
            if not isinstance(value, dict) or part not in value:
                raise UserError(f"{self.path} has no {key}. Add it.")
            value = value[part]
        return value

    def read(self, key: str, kind: Any) -> Any:
        """The value at a dotted key, validated as `kind`."""
        if self.declared is not None and not f"{key}.".startswith(
            tuple(f"{k}." for k in self.declared)
        ):
            raise UserError(f"This stage reads {key}. Add that to its params in dvc.yaml.")
        return validate(kind, self.look_up(key), self.path, under=key)

    def preset(self, key: str, kind: Any) -> Any:
        return self.read(f"presets.{self.read('preset', str)}.{key}", kind | None)

    def frames(self, stream: str) -> int:
        return capped(self.read(f"streams.{stream}.frames", int), self.preset("frames", int))

    def following(self, crop: str) -> Following:
        from engagement.streams.stream import Following

        if crop == "none":
            return Following()
        detector = (self.read(f"faces.{crop}", dict | None) or {}) | {"name": crop}
        kind = Following.model_fields["detector"].annotation
        return Following(detector=validate(kind, detector, self.path, under=f"faces.{crop}"))

    def stream(self, name: str) -> Stream:
        """With its detector's settings, and with the preset laid over it."""
        from engagement.streams.stream import Stream

        stream: Stream = self.read(f"streams.{name}", Stream)
        changes = {"frames": self.frames(name), **dict(self.following(stream.crop))}
        if backbone := self.preset("backbone", str):
            changes["encoder"] = stream.encoder.with_backbone(backbone)
        return stream.model_copy(update=changes)

    def streams(self) -> dict[str, Stream]:
        return {name: self.stream(name) for name in self.read("streams", dict)}

    def model(self, name: str) -> ModelSettings:
        """With the preset laid over it."""
        from engagement.training.settings import ModelSettings

        model: ModelSettings = self.read(f"models.{name}", ModelSettings)
        return model.with_at_most(self.preset("epochs", int))
