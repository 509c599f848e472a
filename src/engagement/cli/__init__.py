"""The `engagement` command."""

import sys
import warnings

from engagement.runtime.errors import exit_on_user_error
from engagement.runtime.start_up import spare_imports_from_collection


def main() -> None:
    spare_imports_from_collection()
    from engagement.cli.commands import app

    warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
    with exit_on_user_error():
        app(prog_name="engagement")
