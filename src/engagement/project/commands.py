"""Running DVC and the stage scripts with this interpreter."""

import os
import subprocess
import sys
from pathlib import Path

from engagement.runtime.errors import UserError


def child_environment(**variables: str) -> dict[str, str]:
    """DVC starts each stage with the `python` on PATH, so this interpreter is put first there."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path} | variables


def run_module(*arguments: str, cwd: Path | None = None, **variables: str) -> None:
    environment = child_environment(**variables)
    if subprocess.run([sys.executable, "-m", *arguments], cwd=cwd, env=environment).returncode:
        raise UserError(f"`{' '.join(arguments[:2])}` failed, for the reason above.")
