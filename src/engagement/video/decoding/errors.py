"""The error for a video that cannot be used."""

from pathlib import Path

from engagement.runtime.errors import UserError

TRUNCATED = "is truncated; copy or download it again"
STILL_PICTURE = "is a still picture, not a video; supply the recording"


class VideoError(UserError):
    """`cause` continues a sentence that starts with the file's name, and holds no path."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)  # Unpickling calls the class with these arguments.
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path} {self.cause}"


def damaged(path: Path, detail: str) -> VideoError:
    return VideoError(path, f"is damaged ({detail}); copy it again or re-encode it")
