"""One script for each stage of dvc.yaml. Projects get the scripts, but not this file."""

import sys
from pathlib import Path

# DVC watches the src beside these, so that must run, even in a queued experiment's copy.
sys.path.insert(0, str(Path(__file__).parents[1] / "src"))
