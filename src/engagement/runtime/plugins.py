"""Loading a user's own code, and knowing which files it is made of."""

import hashlib
import os
import re
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_source, stamp_files

# Each folder of plugins becomes a package with this prefix, so that relative imports work.
PACKAGE_PREFIX = "engagement_plugins_"


@dataclass(frozen=True)
class Plugin:
    hashes: dict[str, str]
    """Of its file, and of the files and folders beside it that its code names, by relative path."""
    words: set[str]
    """Every word in that code."""


def read_plugin(file: Path) -> Plugin:
    """Names are matched as words, so an import of any kind counts, as does opening a data file."""
    hashes, words, waiting = {}, set(), [file]
    others = set(file.parent.glob("[!.]*")) - {file}
    while waiting:
        for path in map(Path, stamp_files(waiting.pop())):
            name, content = path.relative_to(file.parent).as_posix(), path.read_bytes()
            hashes[name] = hash_source(name, content)
            if path.suffix == ".py":
                words |= set(re.findall(r"\w+", content.decode(errors="replace")))
        named = {other for other in others if set(re.findall(r"\w+", other.stem)) <= words}
        waiting += named
        others -= named
    return Plugin(dict(sorted(hashes.items())), words)


@cache
def load_plugin(file: Path) -> Plugin:
    """Run the file at this absolute path, once, and describe it as it was then."""
    if not file.is_file() or file.suffix != ".py":
        raise UserError(f"{file} is not a Python file. Check the plugin's path.")
    plugin = read_plugin(file)
    package = PACKAGE_PREFIX + hashlib.sha256(os.fsencode(file.parent)).hexdigest()[:12]
    spec = ModuleSpec(package, None)
    spec.submodule_search_locations = [str(file.parent)]
    sys.modules.setdefault(package, module_from_spec(spec))
    try:
        import_module(f"{package}.{file.stem}")
    except Exception as error:  # a user's code can raise anything
        lines = [
            at.lineno for at in traceback.extract_tb(error.__traceback__) if at[0] == str(file)
        ]
        place = f"{file}, line {lines[-1]}" if lines else file
        raise UserError(f"{place}: {type(error).__name__}: {error}. Correct the plugin.") from error
    return plugin


def load_plugins(folder: Path) -> None:
    for file in sorted(folder.absolute().glob("[!._]*.py")):
        load_plugin(file)
