"""The `engagement` command."""

import sys
import warnings
from importlib import import_module

from engagement.cli.app import app
from engagement.runtime.errors import exit_on_user_error
from engagement.runtime.start_up import spare_imports_from_collection


def main() -> None:
    spare_imports_from_collection()
    # In the order of --help.
    for group in ("project", "annotations", "datasets", "videos", "models", "evaluate"):
        import_module(f"engagement.cli.{group}")

    warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
    with exit_on_user_error():
        app(prog_name="engagement")
