"""Finding a stage's previous output. DVC deletes it before a run, but its cache still has it."""

import json
from pathlib import Path

from ruamel.yaml import YAML

from engagement.runtime.files import hash_file

LOCK = Path("dvc.lock")


def previous_files(folder: Path, suffix: str) -> list[Path]:
    """The intact files, in DVC's cache, of the output folder as dvc.lock last recorded it."""
    if not LOCK.exists():
        return []
    stages = YAML(typ="safe").load(LOCK).get("stages", {})
    outputs = [output for stage in stages.values() for output in stage.get("outs", [])]
    listing_hash = next((out["md5"] for out in outputs if Path(out["path"]) == folder), None)
    if listing_hash is None:
        return []

    from dvc.config import Config

    dvc_cache = Path(Config.from_cwd()["cache"].get("dir", ".dvc/cache")) / "files" / "md5"

    def intact(md5: str) -> Path | None:
        path = dvc_cache / md5[:2] / md5[2:]
        matches = path.is_file() and hash_file(path, "md5") == md5.removesuffix(".dir")
        return path if matches else None

    listing = intact(listing_hash)
    entries = json.loads(listing.read_bytes()) if listing else []
    files = (intact(entry["md5"]) for entry in entries if entry["relpath"].endswith(suffix))
    return [file for file in files if file]
