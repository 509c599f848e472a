"""What every stage does around its own work.

DVC hashes a stage's params and inputs after the stage has run. Whatever is saved meanwhile would be
recorded beside the old result, so the stage stops instead.
"""

import json
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from engagement.pipeline import paths
from engagement.pipeline.lock import is_forced
from engagement.pipeline.params import PARAMS, Params, load_yaml
from engagement.pipeline.record import read_record
from engagement.runtime.errors import UserError, exit_on_user_error
from engagement.runtime.files import ignore_rule_for, stamp_files
from engagement.store.cache import Cache
from engagement.store.fingerprints import STEPS, Code
from engagement.store.shards import DESCRIPTION

OTHER_PACKAGE = (
    "This environment has other code than the project pins. Run `make install` and use its .venv, "
    "or move the project to this code with `engagement init . --upgrade`."
)


def run_stage(body: Callable[..., None]) -> None:
    """Call `body` with the params and the command's argument. The script's name is the stage's."""
    stage, key = Path(sys.argv[0]).stem, "".join(sys.argv[1:])
    with exit_on_user_error():
        if is_forced():
            os.environ["ENGAGEMENT_RECOMPUTE"] = "1"
        watch = _Watch(stage, key)
        Cache.guards.append(watch.check)
        body(watch.params, *sys.argv[1:])
        watch.check(finished=True)


def code_of(params: Params, stage: str, key: str) -> Code:
    """All that a stage can run, for the stream or model `key`."""
    match stage:
        case "index":
            from engagement.datasets.settings import DatasetSettings

            return Code.of("index", params.read("dataset", DatasetSettings))
        case "faces":
            return Code.of("follow", params.following(params.read(f"streams.{key}.crop", str)))
        case "features":
            return Code.of("augment", params.stream(key).encoder)
        case "train" | "evaluate":
            model, steps = params.model(key), ["train"] if stage == "train" else ["score"]
            return Code.of(*steps, model.network, *map(params.stream, model.streams))
        case "code":
            return Code.of(*STEPS)
    return Code.of({"inputs": "stream", "coverage": "report"}.get(stage, stage))


def fingerprint_file(stage: str, key: str) -> Path:
    return paths.CODE / ".".join(filter(None, [stage, key, "json"]))


def copies_file(stream: str) -> Path:
    """Holds whether any model trains on this stream's augmented copies."""
    return paths.CODE / f"copies.{stream}.json"


class Stage(NamedTuple):
    name: str
    section: str
    """That of params.yaml, if the stage runs for each of its entries."""
    key: str


def list_stages(params: Params) -> list[Stage]:
    """Those of dvc.yaml that depend on their fingerprint, which a user's own stage does not."""
    stages = []
    for name, (section, entry) in _read_entries().items():
        if fingerprint_file(name, "${key}" * bool(section)).as_posix() in entry.get("deps", []):
            keys = params.look_up(section) if section else [""]
            stages += [Stage(name, section, key) for key in keys]
    return stages


def _read_entries() -> dict[str, tuple[str, dict[str, Any]]]:
    """Each stage's section of params.yaml, if it has one, and its entry in dvc.yaml."""
    return {
        name: (str(entry.get("foreach", "")).strip("${}"), entry.get("do", entry))
        for name, entry in load_yaml(Path("dvc.yaml"))["stages"].items()
    }


class _Watch:
    """A stage's params, inputs and code, as dvc.yaml lists them and as they were at its start."""

    def __init__(self, stage: str, key: str) -> None:
        self._saved, self.params = stamp_files(PARAMS), Params()
        (section, entry), package_path = _read_entries()[stage], read_record().package_path

        def look_up(variable: re.Match[str]) -> str:
            value = self.params.look_up(variable["name"])
            return str(value[int(variable["place"])] if variable["place"] else value)

        def fill_in(text: str) -> str:
            text = text.replace("${key}", key).replace("${item.", f"${{{section}.{key}.")
            text = text.replace("${package_path}", package_path)
            return re.sub(r"\$\{(?P<name>.+?)(\[(?P<place>-?\d+)])?}", look_up, text)

        # The code stage tracks the whole file, which dvc.yaml writes as a mapping.
        keys = [fill_in(name) for name in entry.get("params", []) if isinstance(name, str)]
        self._keys = list(self.params.values or []) if stage == "code" else keys
        self._stamp = partial(stamp_files, jpegs=not ignore_rule_for("a.jpg"))
        self._inputs = {path: self._stamp(Path(path)) for path in map(fill_in, entry["deps"])}
        # These are looked at for every clip. The dataset is too large for that, and a store's
        # description changes with any of its shards.
        self._telling = {}
        dataset = self.params.look_up("dataset.root") if stage == "index" else None
        for path, stamps in self._inputs.items():
            if (description := str(Path(path) / DESCRIPTION)) in stamps:
                self._telling[description] = {description: stamps[description]}
            elif path != dataset:
                self._telling[path] = stamps
        self._code = code_of(self.params, stage, key)
        if stage != "code":
            self.params.declared = keys
            if json.loads(fingerprint_file(stage, key).read_bytes()) != self._code.fingerprints:
                raise UserError(
                    f"{fingerprint_file(stage, key)} describes other code than is running. If you "
                    f"have just saved an edit, run `dvc repro` again. If not: {OTHER_PACKAGE}"
                )

    def check(self, *, finished: bool = False) -> None:
        self._code.check_unchanged()
        changed = [
            file
            for path, before in (self._inputs if finished else self._telling).items()
            for file, _ in before.items() ^ self._stamp(Path(path)).items()
        ]
        if (saved := stamp_files(PARAMS)) != self._saved:
            try:
                now = Params()
                changed += [k for k in self._keys if now.look_up(k) != self.params.look_up(k)]
                self._saved = self._saved if changed else saved
            except UserError:
                if finished:  # until then, the file may be only half edited
                    raise
        if changed:
            raise UserError(
                f"{min(changed)} changed while this stage ran, so its result would be stale. "
                "Run `dvc repro` again; finished work that still applies is kept."
            )
