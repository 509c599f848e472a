"""The DVC project around the library: its params, paths, stages and commands."""

import os

from engagement.runtime.start_up import spare_imports_from_collection

if "DVC_STAGE" in os.environ:  # here, so that it comes before a stage script's other imports
    spare_imports_from_collection()
