"""A project's .engagement.json: what `init` wrote there, and which package it pins."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from engagement.runtime.environment import PROJECT_MARK
from engagement.runtime.errors import UserError
from engagement.store.fingerprints import STEPS, Code


class Record(BaseModel):
    version: str = ""
    package_path: str = ""
    """The pinned wheel's folder or, in the package's own repository, src."""
    fingerprints: dict[str, str] = Field(default_factory=dict)
    format_version: int
    files: dict[str, str] = Field(default_factory=dict)
    """The hash of each file as it was written, which tells whether the user has edited it since."""


def package_fingerprints() -> dict[str, str]:
    """What a project pins of the running package: every step that can decide a result."""
    return Code.of(*STEPS.keys() - {"commands"}).fingerprints


def read_record(folder: Path = Path()) -> Record:
    path = folder / PROJECT_MARK
    try:
        return Record.model_validate_json(path.read_bytes())
    except FileNotFoundError as error:
        raise UserError(f"{path} is missing. Use a folder that `engagement init` made.") from error
    except ValidationError as error:
        raise UserError(f"{path} is damaged. Restore it from git.") from error
