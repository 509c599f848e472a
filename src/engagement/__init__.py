"""Train and evaluate student-engagement models on labelled webcam clips."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engagement.pipeline.commands import audit, evaluate, extract, inspect, measure, open_stream
    from engagement.pipeline.project.scaffold import init
    from engagement.recordings.annotations import import_annotations
    from engagement.recordings.predictor import Predictor
    from engagement.runtime.errors import UserError
    from engagement.video.sampling import sample_frames

# Importing OpenVINO reports to Google Analytics through this package, unless it is missing.
# LiteRT imports OpenVINO too, on Windows, so this comes before everything else.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

# Imported on first use: every stage imports this file, and torch alone takes seconds.
_MODULES = {
    **dict.fromkeys(
        ("audit", "evaluate", "extract", "inspect", "measure", "open_stream"), "pipeline.commands"
    ),
    "import_annotations": "recordings.annotations",
    "Predictor": "recordings.predictor",
    "UserError": "runtime.errors",
    "init": "pipeline.project.scaffold",
    "sample_frames": "video.sampling",
}
__all__ = [
    "Predictor",
    "UserError",
    "audit",
    "evaluate",
    "extract",
    "import_annotations",
    "init",
    "inspect",
    "measure",
    "open_stream",
    "sample_frames",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'engagement' has no attribute {name!r}")
    return getattr(import_module(f"engagement.{_MODULES[name]}"), name)
