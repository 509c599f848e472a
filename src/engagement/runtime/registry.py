"""Finding heads, networks, encoders, detectors and dataset readers by name."""

import pkgutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from pydantic import PrivateAttr

from engagement.runtime.errors import UserError
from engagement.runtime.plugins import PACKAGE_PREFIX, load_plugin, load_plugins, read_plugin
from engagement.runtime.settings import Settings


@dataclass(frozen=True)
class Registration:
    settings: type[PartSettings]
    build: Callable[..., Any]
    file: Path
    is_plugin: bool


class PartSettings(Settings):
    """The settings of something in a registry. `Registry.parse` makes them."""

    name: str = ""
    _registration: Registration = PrivateAttr()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker cannot import a plugin's class by name, so it is told which file to load."""
        found = self._registration
        module = found.file if found.is_plugin else found.build.__module__
        kind = next(kind for kind, own in Registry.by_kind.items() if isinstance(self, own.base))
        return _restore, (module, kind, self.model_dump())


def _restore(module: Path | str, kind: str, values: dict[str, Any]) -> PartSettings:
    _ = load_plugin(module) if isinstance(module, Path) else import_module(module)
    return Registry.by_kind[kind].parse(values)


def registrations_in(value: object) -> Iterator[Registration]:
    """Of every part that these settings name, at any depth."""
    if isinstance(value, PartSettings):
        yield value._registration
    if isinstance(value, Settings):
        for _, field in value:
            yield from registrations_in(field)


class Registry[Built]:
    """One kind of part. Those built in are the modules of `package`, imported when first named."""

    by_kind: ClassVar[dict[str, Registry[Any]]] = {}
    # Set by a project's params.yaml, and never by a saved model.
    plugin_folder: ClassVar[Path | None] = None

    def __init__(self, kind: str, package: str, base: type[PartSettings]) -> None:
        self.kind, self.package, self.base = kind, package, base
        self._found: dict[str, Registration] = {}
        self.by_kind[kind] = self

    def register[Builder: Callable[..., Any]](
        self, name: str, settings: type[PartSettings] | None = None
    ) -> Callable[[Builder], Builder]:
        """Decorates a class or function whose first argument is a `settings` record."""

        def add(build: Builder) -> Builder:
            file = Path(str(sys.modules[build.__module__].__file__))
            is_plugin = build.__module__.startswith(PACKAGE_PREFIX)
            if is_plugin:
                self._import_built_in()
            new = Registration(settings or self.base, build, file, is_plugin)
            other = self._found.setdefault(name, new).file
            if other != file and read_plugin(other) != read_plugin(file):
                raise UserError(f"{other} already has a {self.kind} named {name}. Rename this one")
            return build

        return add

    def names(self) -> list[str]:
        self._import_built_in()
        if self.plugin_folder:
            load_plugins(self.plugin_folder)
        return sorted(self._found)

    def parse(self, given: Any) -> Any:
        """Settings from a name, or from a mapping with one. Raises as a pydantic validator does."""
        if isinstance(given, self.base):
            return given
        values = {"name": given} if isinstance(given, str) else given
        name = values.get("name") if isinstance(values, dict) else None
        if not isinstance(name, str):
            raise ValueError(f"give the {self.kind}'s name: one of {', '.join(self.names())}")
        if name not in self._found:
            self._import_built_in(only=name)  # the other modules may take seconds to import
        if name not in self._found and name not in self.names():
            raise ValueError(f"the {self.kind} {name!r} is not one of {', '.join(self.names())}")
        settings = self._found[name].settings.model_validate(values)
        settings._registration = self._found[name]
        return settings

    def build(self, settings: PartSettings, *arguments: Any) -> Built:
        built: Built = settings._registration.build(settings, *arguments)
        return built

    def _import_built_in(self, only: str | None = None) -> None:
        for module in pkgutil.iter_modules(import_module(self.package).__path__):
            if only in (None, module.name):
                import_module(f"{self.package}.{module.name}")
