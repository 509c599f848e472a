"""Keeping Python's garbage collector from doubling the time that imports take."""

import atexit
import gc
import sys


def spare_imports_from_collection() -> None:
    """Changes the whole process, so it is for stages and commands, not for library calls.

    Imports leave up to a million objects that never die, and the collector would scan them again
    and again, lastly at exit. What survives one scan while modules load is set aside instead.
    """
    modules = len(sys.modules)

    def after_collection(phase: str, _: dict[str, int]) -> None:
        nonlocal modules
        if phase == "stop" and modules != len(sys.modules):
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(after_collection)
    atexit.register(gc.freeze)
