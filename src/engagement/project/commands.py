"""Running DVC and the stage scripts with this interpreter."""

import os
import subprocess
import sys
from pathlib import Path

from engagement.runtime.errors import UserError


def run_module(*arguments: str, cwd: Path | None = None, **variables: str) -> None:
    # DVC starts each stage with the `python` on PATH, which may not be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    environment = os.environ | {"PATH": path} | variables
    if subprocess.run([sys.executable, "-m", *arguments], cwd=cwd, env=environment).returncode:
        raise UserError(f"`{' '.join(arguments[:2])}` failed, for the reason above.")
