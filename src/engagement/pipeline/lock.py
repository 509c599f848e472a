"""Asking DVC about what it built before, and about how it was started."""

import json
import re
from pathlib import Path

import psutil

from engagement.runtime.files import hash_file
from engagement.store.lock import locked_output


def dvc_cache_folder() -> Path:
    from dvc.config import Config

    return Path(Config.from_cwd()["cache"].get("dir", ".dvc/cache")).absolute()


def earlier_shards(folder: Path) -> list[Path]:
    """The intact shards of an output folder, as dvc.lock last recorded it.

    DVC deletes an output before its stage runs, but its cache still has the files.
    """
    if not (output := locked_output(folder)):
        return []
    stored = dvc_cache_folder() / "files/md5"

    def intact(md5: str) -> Path | None:
        path = stored / md5[:2] / md5[2:]
        matches = path.is_file() and hash_file(path, "md5") == md5.removesuffix(".dir")
        return path if matches else None

    entries = output.get("files", [])  # listed in place after a push to a version-aware remote
    if "md5" in output and (listing := intact(output["md5"])):
        entries = json.loads(listing.read_bytes())
    files = (intact(entry["md5"]) for entry in entries if entry["relpath"].endswith(".h5"))
    return [file for file in files if file]


def is_forced() -> bool:
    """Whether the `dvc` that started this stage was given --force, which it does not pass on."""
    try:
        for parent in psutil.Process().parents():
            words = parent.cmdline()
            if any(Path(word).stem == "dvc" for word in words[:3]):
                return any(re.fullmatch("--force|-[impPRsqv]*f[impPRsqv]*", w) for w in words)
    except psutil.Error:  # the stage was started by hand, below a process of another user's
        pass
    return False
