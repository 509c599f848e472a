"""Remembering what was learnt from a file, so that its many windows do not each read it all."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

Stamp = tuple[int, int, int, int]


def stamp(path: Path) -> Stamp:
    """Changes with any write, even one that restores the file's size and time."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def remembered[Result](read: Callable[[Path], Result], files: int) -> Callable[[Path], Result]:
    """`read`, keeping its results for the latest `files` files while those are unchanged."""
    finding = threading.Lock()

    @lru_cache(files)
    def slot(path: Path, _: Stamp) -> tuple[threading.Lock, Callable[[], Result]]:
        return threading.Lock(), cache(lambda: read(path))

    def read_once(path: Path) -> Result:
        try:
            now = stamp(path)
        except OSError:
            return read(path)  # It explains the failure.
        with finding:
            reading, result = slot(path, now)
        with reading:  # Threads that want the same file wait for the first.
            return result()

    return read_once
