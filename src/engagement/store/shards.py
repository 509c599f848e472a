"""The clip store: a folder of HDF5 shards with the same named arrays for every clip."""

import hashlib
import io
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import xxhash

from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file, replace_folder, write_atomically, write_json
from engagement.store.cache import Arrays, content_key

FORMAT_VERSION = 2
DESCRIPTION = "store.json"
# A clip always lands in the same shard, so a small change rewrites and pushes a small part.
SHARDS = 32
NAME_COLUMNS = ("clip_id", "copy", "key")


class ClipName(NamedTuple):
    """An original clip, or the augmented copy of it that `copy` names."""

    clip_id: str
    copy: str = ""


def write_store(
    folder: Path,
    keys: Mapping[ClipName, str],
    load: Callable[[str], Arrays],
    **facts: Any,
) -> None:
    """Store `load(key)` for each clip, and `facts` beside. The bytes depend only on the content."""
    shards, checksums = defaultdict(list), {}
    for clip in sorted(keys):
        shards[hashlib.sha256(clip.clip_id.encode()).digest()[0] % SHARDS].append(clip)
    with replace_folder(folder) as partial:
        for number, clips in sorted(shards.items()):
            shard = _encode_shard(clips, [keys[clip] for clip in clips], load)
            write_atomically(partial / f"{number:02}.h5", shard)
            checksums[f"{number:02}.h5"] = xxhash.xxh3_128_hexdigest(shard)
        description = {
            "format_version": FORMAT_VERSION,
            "digest": content_key(sorted(keys.items())),
            "shards": list(checksums),
            "checksums": checksums,
        }
        write_json(partial / DESCRIPTION, description | facts)


def _encode_shard(clips: list[ClipName], keys: list[str], load: Callable[[str], Arrays]) -> bytes:
    # Built in memory, because HDF5 can crash the process when the disk fills under it.
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as shard:
        shard.attrs["format_version"] = FORMAT_VERSION
        for name, column in zip(NAME_COLUMNS, [*zip(*clips, strict=True), keys], strict=True):
            shard.create_dataset(name, data=list(column), dtype=h5py.string_dtype())
        rows = [load(key) for key in keys]
        for name in sorted(rows[0]):
            shard.create_dataset(name, data=np.stack([row[name] for row in rows]))
    return buffer.getvalue()


def read_description(folder: Path) -> dict[str, Any]:
    try:
        description: dict[str, Any] = json.loads((folder / DESCRIPTION).read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise _unreadable(folder) from error
    if description["format_version"] > FORMAT_VERSION:
        raise UserError(f"{folder} was written by a newer engagement. Upgrade to read it.")
    return description


def _unreadable(path: Path) -> UserError:
    return UserError(
        f"{path} is missing or damaged. Restore it with `dvc checkout --force` or `dvc pull`, "
        "or build it with `dvc repro`."
    )


class ClipStore:
    """Reads one clip at a time. Safe to pickle and to fork, as DataLoader workers do."""

    def __init__(self, shards: Iterable[Path]) -> None:
        self.keys: dict[ClipName, str] = {}
        self._places: dict[ClipName, tuple[Path, int]] = {}
        self._open: dict[tuple[int, Path], dict[str, h5py.Dataset]] = {}
        for path in shards:
            with _open_shard(path) as shard:
                columns = [shard[name].asstr()[:] for name in NAME_COLUMNS]
            for row, (clip_id, copy, key) in enumerate(zip(*columns, strict=True)):
                self.keys[ClipName(clip_id, copy)] = key
                self._places[ClipName(clip_id, copy)] = path, row

    @classmethod
    def open(cls, folder: Path) -> ClipStore:
        description, folder = read_description(folder), folder.absolute()
        # HDF5 itself returns damaged numbers without a word. Version 1 has no checksums.
        for name, checksum in description.get("checksums", {}).items():
            if (
                not (folder / name).is_file()
                or hash_file(folder / name, xxhash.xxh3_128) != checksum
            ):
                raise _unreadable(folder / name)
        return cls(folder / name for name in description["shards"])

    def __getitem__(self, clip: ClipName) -> Arrays:
        path, row = self._places[clip]
        # HDF5 handles do not survive a fork, so each process opens its own.
        handle = os.getpid(), path
        if handle not in self._open:
            shard = _open_shard(path)
            self._open[handle] = {name: shard[name] for name in shard if name not in NAME_COLUMNS}
        return {name: np.asarray(dataset[row]) for name, dataset in self._open[handle].items()}

    def __iter__(self) -> Iterator[ClipName]:
        return iter(self.keys)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_open": {}}


def open_hdf5(path: Path) -> h5py.File:
    """For reading. HDF5 refuses a file that this process has open with another kind of locking."""
    try:
        return h5py.File(path, "r")  # as the user's own code would open it
    except OSError:
        # Locks fail on many cluster file systems, and these files never change in place.
        return h5py.File(path, "r", locking=False)


def _open_shard(path: Path) -> h5py.File:
    try:
        return open_hdf5(path)
    except OSError as error:
        raise _unreadable(path) from error
