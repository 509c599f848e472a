"""Running DVC with this interpreter, and asking what it would run."""

import json
import os
import subprocess
import sys
from pathlib import Path

from engagement.runtime.errors import RWLOCK_REMEDY, UserError


def child_environment(**variables: str) -> dict[str, str]:
    """DVC starts each stage with the `python` on PATH, so this interpreter is put first there."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path} | variables


def repro(*arguments: str, cwd: Path | None = None, **variables: str) -> None:
    command = [sys.executable, "-m", "dvc", "repro", *arguments]
    if subprocess.run(command, cwd=cwd, env=child_environment(**variables)).returncode:
        raise UserError(f"`dvc repro` failed, for the reason above.{_lock_remedy(cwd or Path())}")


def _lock_remedy(project: Path) -> str:
    """DVC rewrites its lock in place, so a full disk leaves part of one."""
    try:
        json.loads((project / ".dvc/tmp/rwlock").read_bytes())
    except ValueError:
        return f" {RWLOCK_REMEDY}"
    except OSError:
        pass
    return ""


def stale_stages(stages: list[str], dataset_root: str) -> dict[str, str]:
    """Those of the stages that DVC would run, and why. Absent videos are no reason."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            status = repo.status(stages)
    except DvcException as error:
        raise UserError(f"DVC cannot read this project: {error}.{_lock_remedy(Path())}") from error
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
