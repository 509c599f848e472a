"""One script for each stage of dvc.yaml."""

import sys
from pathlib import Path

# DVC watches the project's own copy of the package, so that is the copy that must run.
sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

from engagement.runtime.start_up import spare_imports_from_collection

spare_imports_from_collection()
