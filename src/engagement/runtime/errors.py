"""The one error that users see without a traceback."""

import errno
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

RWLOCK_REMEDY = "If DVC calls .dvc/tmp/rwlock corrupted, delete that file: it holds no results."


class UserError(Exception):
    """Something that the user can fix. The message gives the file, the cause and the remedy."""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """End the program with a message, and no traceback, for anything that is not a bug."""
    # Python does this for stderr alone, and a Windows pipe has few characters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        fix, lock = "Fix that", ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            fix, lock = "Free some space", f" {RWLOCK_REMEDY}"
        sys.exit(f"Error: {error}. {fix} and run the command again; finished work is kept.{lock}")
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        sys.exit(
            "Error: Memory ran out. Close other programs, or lower ENGAGEMENT_WORKERS or the "
            "batch_size, frames or size in params.yaml. If a GPU is too small, set "
            "ENGAGEMENT_DEVICE=cpu. Finished work is kept."
        )
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept.", file=sys.stderr)
        sys.exit(130)


def is_out_of_memory(error: Exception) -> bool:
    """Torch has a class for only some of these. The others differ by their text alone."""
    signs = "OutOfMemoryError", "out of memory", "DefaultCPUAllocator", "_ALLOC_FAILED"
    return isinstance(error, MemoryError) or any(sign in repr(error) for sign in signs)
