"""Asking DVC about what was built before."""

import json
from pathlib import Path

from ruamel.yaml import YAML

from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file

LOCK = Path("dvc.lock")


def previous_files(folder: Path, suffix: str) -> list[Path]:
    """The intact files of an output folder, as dvc.lock last recorded it.

    DVC deletes an output before its stage runs, but its cache still has the files.
    """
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


def stale_stages(stages: list[str], dataset_root: str) -> dict[str, str]:
    """Those of the stages that DVC would run, and why. Absent videos are no reason."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            status = repo.status(stages)
    except DvcException as error:
        raise UserError(f"DVC cannot read this project: {error}") from error
    absent = {str(Path(dataset_root)): "deleted"}.items()
    stale = {}
    for stage, reasons in status.items():
        changed = [
            ", ".join(how) if isinstance(how, dict) else f"{path} {how}"
            for reason in reasons
            if isinstance(reason, dict)
            for files in reason.values()
            for path, how in files.items()
            if (path, how) not in absent
        ]
        if changed:
            stale[stage] = ", ".join(changed)
    return stale
