"""The one error that users see without a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something that the user can fix. The message gives the file, the cause and the remedy."""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """End the program with a message, and no traceback, for anything that is not a bug."""
    try:
        yield
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Fix that and run the command again; finished work is kept.")
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept.", file=sys.stderr)
        sys.exit(130)
