"""The clip cache: named arrays on disk, under a key made from all that produced them."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import safetensors.numpy
import xxhash
from pydantic import BaseModel

from engagement.runtime.environment import cache_folder, is_recomputing
from engagement.runtime.errors import UserError
from engagement.runtime.files import make_private_folder, write_atomically

Arrays = dict[str, np.ndarray]

Kind = Literal[
    "checks", "people", "samples", "faces", "features", "crops", "backbones", "training", "sizes"
]
CHECKSUM_BYTES = 16
ENTRY_NAME = re.compile(r"[0-9a-f]{64}|\.[0-9a-f]{32}\.partial")


def content_key(*parts: Any) -> str:
    """SHA-256 of any mix of JSON values, arrays and settings records."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_as_json).encode()).hexdigest()


def _as_json(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, value.tobytes().hex()]
    if is_dataclass(value):
        return vars(value)
    raise TypeError(f"{type(value).__name__} cannot be part of a cache key")


def as_array(text: str, size: int) -> np.ndarray:
    """uint8 (size,). Entries and stores hold only numbers, in one shape for every clip."""
    return np.frombuffer(text.encode()[:size].ljust(size, b"\0"), np.uint8)


def as_text(array: np.ndarray) -> str:
    return array.tobytes().rstrip(b"\0").decode(errors="ignore")


class Cache:
    """One kind of result. Entries appear atomically, so several runs can share the folder."""

    # A running stage adds a function that raises once its params, inputs or code have changed.
    guards: ClassVar[list[Callable[[], None]]] = []
    _written: ClassVar[set[str]] = set()

    def __init__(self, kind: Kind, folder: Path | None = None) -> None:
        self.folder = (folder or cache_folder()) / kind

    def read(self, key: str) -> Arrays | None:
        """The entry, or None when it is absent, damaged or to be computed anew."""
        if is_recomputing() and key not in self._written:
            return None
        path = self._path(key)
        try:
            with path.open("rb") as file:
                checksum, payload = file.read(CHECKSUM_BYTES), file.read()
        except FileNotFoundError, PermissionError:  # writing it then names the remedy
            return None
        if xxhash.xxh3_128_digest(payload) != checksum:
            return None
        with suppress(OSError):  # in a shared cache, the entry may be another user's
            os.utime(path)  # pruning goes by last use
        return safetensors.numpy.load(payload)

    def read_filled(self, key: str) -> Arrays:
        """An entry that this run has already found or written."""
        if (arrays := self.read(key)) is None:
            raise UserError(f"{self.folder} was pruned during this run. Run the command again.")
        return arrays

    def write(self, key: str, arrays: Arrays) -> None:
        for guard in self.guards:
            guard()
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        payload = safetensors.numpy.save(contiguous)
        make_private_folder(self.folder, "/[0-9a-f][0-9a-f]/")
        write_atomically(self._path(key), xxhash.xxh3_128_digest(payload), payload)
        self._written.add(key)

    def remove(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def entries(self) -> Iterator[Path]:
        """Entries, and what a crash left of one. The folder may hold the user's files too."""
        return (path for path in self.folder.glob("??/*") if ENTRY_NAME.fullmatch(path.name))

    def prune(self, unused_days: float) -> int:
        """Delete the entries that nothing has used for so long, and return the bytes freed."""
        freed = 0
        for path in self.entries():
            status = path.stat()
            if time.time() - status.st_mtime >= unused_days * 86400:
                path.unlink()
                freed += status.st_size
        return freed

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key
