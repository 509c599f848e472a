"""The hash of a clip's source, which is read again only once it has been written to."""

import time
from pathlib import Path

from engagement.runtime.files import hash_file
from engagement.store.cache import Cache, as_array, as_text, content_key
from engagement.video.memory import Stamp, remembered, stamp
from engagement.video.pictures import list_frames

# A smaller file is hashed about as quickly as its entry is found.
_WORTH_AN_ENTRY_BYTES = 2**25
# Some file systems count whole seconds, and so could hide a second write to a new file.
_SETTLED_NS = 2 * 10**9


def hash_content(source: Path, *, keep: bool = False) -> str:
    """SHA-256 of a file, or of a folder's frames in order. `keep` spares later runs the work."""
    if source.is_dir():
        return _hash_frames(source)
    before, started_ns = stamp(source), time.time_ns()
    sha256 = _hash_once(source)
    size, _, changed_ns, _ = before
    is_settled = started_ns - changed_ns > _SETTLED_NS and stamp(source) == before
    if keep and is_settled and size >= _WORTH_AN_ENTRY_BYTES:
        Cache("checks").write(_key(source), {"sha256": as_array(sha256, 64)})
    return sha256


def _key(file: Path) -> str:
    return content_key("hash", str(file.resolve()), stamp(file))


def _hash(file: Path) -> str:
    is_large = file.stat().st_size >= _WORTH_AN_ENTRY_BYTES
    entry = Cache("checks").read(_key(file)) if is_large else None
    return as_text(entry["sha256"]) if entry else hash_file(file)


_hash_once = remembered(_hash, files=256)
_hashes_of_frames = remembered(lambda _: dict[Stamp, str](), files=16)


def _hash_frames(folder: Path) -> str:
    """Editing a frame leaves its folder's stamp as it was, so each frame's own is looked at."""
    known, hashes = _hashes_of_frames(folder), []
    for frame in list_frames(folder):
        now = stamp(frame)
        known[now] = known.get(now) or hash_file(frame)
        hashes.append(known[now])
    return content_key(hashes)
