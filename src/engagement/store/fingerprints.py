"""Fingerprints of code, which make a stored result miss once the logic behind it changes.

Every file of the package belongs to one step. A step's fingerprint is its version in steps.json
while its source is as released, and includes the source's hash once someone has edited it.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_source, stamp_each, stamp_files
from engagement.runtime.plugins import load_plugin, read_plugin
from engagement.runtime.registry import registrations_in
from engagement.runtime.settings import Settings
from engagement.store.cache import content_key

PACKAGE = Path(__file__).parents[1]
TABLE = PACKAGE / "store/steps.json"


class Step(NamedTuple):
    sources: str
    """Starts of paths in the package. A file belongs to the step with its longest match."""
    runs: str
    """The other steps whose code it can run."""


STEPS = {
    "core": Step("", ""),  # also any new file that no other step claims
    "decode": Step("video/ datasets/clip.py datasets/sources/", "core"),
    "check": Step("datasets/checks.py", "decode"),
    "index": Step("datasets/ pipeline/stages/dataset.py", "check"),
    "demo": Step("datasets/demo.py", "index"),
    "stream": Step(
        "streams/stream.py faces/track.py faces/person.py pipeline/stages/streams.py", "decode"
    ),
    "sample": Step("video/sampling.py", "stream"),
    "detect": Step("faces/", "stream"),
    "haar": Step("faces/haar.py", "detect"),
    "mtcnn": Step("faces/mtcnn", "detect"),
    "people": Step("faces/people/ streams/people.py pipeline/stages/people.py", "mtcnn"),
    "follow": Step("faces/follow.py", "people"),
    "pixels": Step("streams/", "stream"),
    "augment": Step("streams/augmentation.py", "pixels"),
    "onnx": Step("streams/encoders/onnx.py", "pixels"),
    "timm": Step("streams/encoders/timm", "onnx"),
    "signals": Step("faces/landmarks/columns.py", "core"),
    "behaviour": Step("streams/encoders/behaviour.py faces/landmarks/", "pixels detect signals"),
    "table": Step("streams/encoders/table.py", "pixels"),
    "train": Step(
        "models/ training/ pipeline/stages/train.py pipeline/stages/provenance.py",
        "augment signals",
    ),
    "score": Step("evaluation/ streams/presence.py pipeline/stages/evaluate.py", "train people"),
    "report": Step("evaluation/report/ datasets/lettering.py pipeline/stages/report.py", "index"),
    "extract": Step("recordings/extraction.py", "sample people"),
    "commands": Step(
        "recordings/ streams/reading.py cli/ pipeline/commands.py pipeline/project/ "
        "pipeline/memory.py pipeline/stages/code.py pipeline/record.py pipeline/external/",
        "",
    ),
}


_STEP_BY_START = {start: name for name, step in STEPS.items() for start in step.sources.split()}


def step_of(path: str) -> str:
    """The step that a file belongs to, by its POSIX path in the package."""
    longest = max(filter(path.startswith, _STEP_BY_START), key=len, default="")
    return _STEP_BY_START.get(longest, "core")


def _read_sources() -> dict[str, dict[str, bytes]]:
    """Each step's files, by path."""
    sources: dict[str, dict[str, bytes]] = defaultdict(dict)
    for file in stamp_files(PACKAGE):
        path = file.removeprefix(f"{PACKAGE}{os.sep}").replace(os.sep, "/")
        # Editors leave files of other kinds behind. A wheel has the template, and src does not.
        if path.endswith((".py", ".html")) and not path.startswith("template/"):
            sources[step_of(path)][path] = Path(file).read_bytes()
    return sources


# Read on import: a long-lived worker must keep reporting the code that it has loaded.
_LOADED_STAMPS, _LOADED = stamp_files(PACKAGE), _read_sources()
_RELEASED = json.loads(TABLE.read_bytes())


def hash_step(step: str, sources: dict[str, dict[str, bytes]] = _LOADED) -> str:
    return content_key({path: hash_source(path, text) for path, text in sources[step].items()})


def hash_step_verbatim(step: str) -> str:
    """Layout and comments count here, so nothing is parsed, which takes a hundred times as long."""
    return content_key({path: sha256(text).hexdigest() for path, text in _LOADED[step].items()})


@cache
def fingerprint(step: str) -> str:
    released = _RELEASED.get(step, {})
    version = str(released.get("version", 0))
    if released.get("verbatim") == hash_step_verbatim(step):
        return version
    return version if released.get("sha256") == (found := hash_step(step)) else f"{version}+{found}"


@cache
def _loaded_stamps(step: str) -> dict[str, tuple[int, int, int]]:
    return {file: _LOADED_STAMPS[file] for file in (str(PACKAGE / path) for path in _LOADED[step])}


def with_steps_run(steps: Iterable[str]) -> set[str]:
    return {name for step in steps for name in (step, *with_steps_run(STEPS[step].runs.split()))}


@dataclass(frozen=True)
class Code:
    """All the code that a piece of work can run."""

    steps: dict[str, str]
    """Each step's fingerprint."""
    plugins: dict[Path, dict[str, str]]
    """The hashes of each plugin's files."""

    @classmethod
    @cache
    def of(cls, *parts: str | Settings | None) -> Self:
        """From names of steps, and from settings that name a detector, an encoder and so on."""
        steps, plugins = {part for part in parts if isinstance(part, str)}, {}
        for found in (found for part in parts for found in registrations_in(part)):
            if not found.is_plugin:
                steps.add(step_of(found.file.relative_to(PACKAGE).as_posix()))
                continue
            plugin = load_plugin(found.file)
            plugins[found.file] = plugin.hashes
            # A plugin may build on any module of the package whose name it mentions.
            steps |= {
                step
                for step, files in _LOADED.items()
                for path in files
                if "__init__" not in path and set(path.split(".")[0].split("/")) <= plugin.words
            }
        return cls({step: fingerprint(step) for step in sorted(with_steps_run(steps))}, plugins)

    @property
    def fingerprints(self) -> dict[str, str]:
        """The same on every machine with this code."""
        own = {file.name: content_key(hashes) for file, hashes in sorted(self.plugins.items())}
        return self.steps | own

    def check_unchanged(self) -> None:
        """Modules load late, so a result is trusted only while the files are as they were."""
        if any(fingerprint(step) != value for step, value in self.steps.items()) or any(
            load_plugin(file).hashes != hashes for file, hashes in self.plugins.items()
        ):
            raise UserError(
                "A worker has loaded other code than this project's. Restart the workers, in the "
                "project's environment."
            )
        edited = [str(f) for f, hashes in self.plugins.items() if read_plugin(f).hashes != hashes]
        # This runs for every clip, so it looks at these steps' files alone, and lists no folder.
        if any(stamp_each(stamps) != stamps for stamps in map(_loaded_stamps, self.steps)):
            now = _read_sources()
            edited += [f"The {s} step" for s in self.steps if hash_step(s, now) != hash_step(s)]
        if edited:
            raise UserError(
                f"{edited[0]} was edited while its code was loaded, so this result was not kept. "
                "Run the command again, after restarting any notebook or workers."
            )
