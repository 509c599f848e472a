"""Running DVC with this interpreter."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from engagement.pipeline.params import Params
from engagement.pipeline.stage import list_stages
from engagement.runtime.errors import RWLOCK_REMEDY, UserError

if TYPE_CHECKING:
    from dvc.repo import Repo


def child_environment(**variables: str) -> dict[str, str]:
    """DVC starts each stage with the `python` on PATH, so this interpreter is put first there."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path} | variables


def repro(*arguments: str, cwd: Path | None = None, **variables: str) -> None:
    command = [sys.executable, "-m", "dvc", "repro", *arguments]
    if subprocess.run(command, cwd=cwd, env=child_environment(**variables)).returncode:
        raise UserError(f"`dvc repro` failed, for the reason above.{_lock_remedy(cwd or Path())}")


def build_streams(params: Params, names: list[str]) -> None:
    """From inside a stage, so it keeps to the streams' own stages: DVC has locked the rest."""
    stages = list_stages(params)
    if own := [f"{s.name}@{s.key}" for s in stages if s.section == "streams" and s.key in names]:
        repro("--single-item", *own)


def _lock_remedy(project: Path) -> str:
    """DVC rewrites its lock in place, so a full disk leaves part of one."""
    try:
        json.loads((project / ".dvc/tmp/rwlock").read_bytes())
    except ValueError:
        return f" {RWLOCK_REMEDY}"
    except OSError:
        pass
    return ""


@contextmanager
def open_repo() -> Iterator[Repo]:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            yield repo
    except DvcException as error:
        raise UserError(f"DVC cannot read this project: {error}.{_lock_remedy(Path())}") from error
