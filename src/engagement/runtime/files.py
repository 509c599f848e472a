"""Writing files so that a crash never leaves half of one, and telling when files change."""

import ast
import errno
import hashlib
import json
import os
import re
import shutil
import subprocess
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from engagement.runtime.environment import cache_folder
from engagement.runtime.errors import UserError

READ_ONLY = errno.EACCES, errno.EPERM, errno.EROFS


def write_atomically(path: Path, *parts: bytes) -> None:
    with replace_file(path) as partial, partial.open("wb") as file:
        file.writelines(parts)


@contextmanager
def replace_file(path: Path) -> Iterator[Path]:
    """Yield a name to write to, whose file takes the place of `path` once it is complete."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno in READ_ONLY and path.is_relative_to(cache_folder()):
            raise UserError(
                f"The cache in {cache_folder()} cannot be written: {error.strerror}. "
                "Set ENGAGEMENT_CACHE to a folder that you can write to."
            ) from error
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    write_atomically(path, text.encode(), b"\n")


@contextmanager
def replace_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of a stage's output once it is complete."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def make_private_folder(folder: Path, pattern: str = "*") -> None:
    """Create a folder for pictures or features, which hides the files that match from git."""
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", f"{pattern}\n.gitignore\n".encode())
    elif pattern.encode() not in (folder / ".gitignore").read_bytes().splitlines():
        _exclude_from_git(folder, pattern.encode())


def keep_from_git(file: Path) -> None:
    """Hide an output that names clips or people from git, if it lies in a repository."""
    _exclude_from_git(file.parent, _literal(os.fsencode(file.name)))


def _exclude_from_git(folder: Path, pattern: bytes) -> None:
    """The rule goes in git's list for this clone, since in a .gitignore it could name a person."""
    ask = ["git", "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
    with suppress(OSError, subprocess.CalledProcessError):  # no git, or no repository
        found = subprocess.run(ask, cwd=folder, capture_output=True, check=True).stdout
        place, prefix = found.removesuffix(b"\n").split(b"\n", 1)
        file, rule = folder / os.fsdecode(place), b"/" + _literal(prefix) + pattern
        rules = file.read_bytes() if file.exists() else b""
        if rule not in rules.splitlines():
            write_atomically(file, rules, b"\n", rule, b"\n")


def _literal(name: bytes) -> bytes:
    """A pattern that matches this name."""
    return re.sub(rb"[\r\n]", b"?", re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", name))


def hash_file(path: Path, algorithm: Any = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def ignore_rule_for(name: str) -> str | None:
    """The line of this folder's .dvcignore that hides every file of this name, if there is one."""
    rules = Path(".dvcignore")
    lines = rules.read_text(errors="replace").splitlines() if rules.is_file() else []
    return next(
        (line for line in lines if fnmatchcase(name, line.strip().removeprefix("**/"))), None
    )


def stamp_files(path: Path, *, jpegs: bool = False) -> dict[str, tuple[int, int, int]]:
    """The size, time and inode of a file, or of each file in a folder, by path.

    Files that .dvcignore hides are left out, since they decide no result. `jpegs` keeps those.
    """
    hidden = (".pyc", ".partial", ".ds_store", *(() if jpegs else (".jpg", ".jpeg")))
    walked = (
        os.path.join(folder, name)  # noqa: PTH118 (pathlib takes several times as long)
        for folder, _, names in os.walk(path)
        for name in names
        if not name.lower().endswith(hidden)
    )
    return stamp_each(walked if path.is_dir() else [str(path)])


def stamp_each(files: Iterable[str]) -> dict[str, tuple[int, int, int]]:
    """The same for the named files. One that is missing is left out."""
    stamps = {}
    for file in files:
        with suppress(OSError):
            status = os.stat(file)  # noqa: PTH116
            stamps[file] = status.st_size, status.st_mtime_ns, status.st_ino
    return stamps


@cache
def hash_source(name: str, content: bytes) -> str:
    """SHA-256 of a file. A Python file's layout, comments and docstrings do not count."""
    if name.endswith(".py"):
        with suppress(SyntaxError, ValueError):
            content = _outline(ast.parse(content)).encode()
    return hashlib.sha256(content).hexdigest()


def _outline(node: object) -> str:
    """Unlike `ast.dump` and `ast.unparse`, this is the same in every version of Python."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ""
    if isinstance(node, list):
        return "".join(map(_outline, node))
    if not isinstance(node, ast.AST):
        return f"{node!a},"
    fields = (f"{k}[{_outline(v)}]" for k, v in ast.iter_fields(node) if v not in (None, []))
    return f"{type(node).__name__}({''.join(fields)})"
