"""Train and evaluate student-engagement models on labelled webcam clips."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engagement.features.reading import open_stream
    from engagement.inference.auditing import audit
    from engagement.inference.extracting import extract
    from engagement.inference.inspecting import inspect
    from engagement.inference.predicting import Predictor
    from engagement.project.scaffold import init
    from engagement.runtime.errors import UserError
    from engagement.video.sampling import sample_frames

# Imported on first use: every stage imports this file, and torch alone takes seconds.
_MODULES = {
    "Predictor": "inference.predicting",
    "UserError": "runtime.errors",
    "audit": "inference.auditing",
    "extract": "inference.extracting",
    "init": "project.scaffold",
    "inspect": "inference.inspecting",
    "open_stream": "features.reading",
    "sample_frames": "video.sampling",
}
__all__ = [
    "Predictor",
    "UserError",
    "audit",
    "extract",
    "init",
    "inspect",
    "open_stream",
    "sample_frames",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'engagement' has no attribute {name!r}")
    return getattr(import_module(f"engagement.{_MODULES[name]}"), name)
