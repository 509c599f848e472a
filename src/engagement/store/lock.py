"""What a project's dvc.lock says of a folder that a stage wrote."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from engagement.runtime.environment import PROJECT_MARK
from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file

LOCK = Path("dvc.lock")


def locked_output(folder: Path, lock: Path = LOCK) -> dict[str, Any] | None:
    """The entry of an output, by its path in the project."""
    try:
        stages = YAML(typ="safe").load(lock).get("stages", {}) if lock.exists() else {}
    except (YAMLError, AttributeError) as error:
        raise UserError(
            f"{lock} cannot be read, perhaps because of a merge conflict. Restore it from git."
        ) from error
    outputs = [output for stage in stages.values() for output in stage.get("outs", [])]
    return next((output for output in outputs if Path(output["path"]) == folder), None)


def check_is_checked_out(folder: Path, names: Iterable[str]) -> None:
    """Refuse an output, such as models/pooled, whose files are not the ones in dvc.lock.

    Git leaves DVC's outputs alone, so after `git switch` they are still the other branch's.
    """
    project = (place := folder.resolve()).parent.parent
    if not (project / PROJECT_MARK).is_file():
        return
    if not (output := locked_output(place.relative_to(project), project / LOCK)):
        return
    files = [{"md5": hash_file(folder / name, "md5"), "relpath": name} for name in sorted(names)]
    if "files" in output:  # as after a push to a version-aware remote
        is_same = {file["md5"] for file in output["files"]} == {file["md5"] for file in files}
    else:
        is_same = output["md5"] == f"{hashlib.md5(json.dumps(files).encode()).hexdigest()}.dir"
    if not is_same:
        raise UserError(
            f"{folder} is not what this project's {LOCK} records, as happens after `git switch` or "
            "`git pull`. Run `dvc checkout`, or `dvc pull` if someone else made it. To use these "
            "files as they are, copy the folder out of the project."
        )
