"""Writing files so that a crash never leaves half of one, and telling when files change."""

import ast
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any


def write_atomically(path: Path, *parts: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(parts)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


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
    stamps = {}
    for file in walked if path.is_dir() else [str(path)]:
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
