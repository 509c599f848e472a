"""The base of every settings record, and how a wrong one is explained."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from engagement.runtime.errors import UserError


class Settings(BaseModel):
    """An immutable record that rejects unknown keys, so that a misspelling is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # pydantic's own fails on a list


def capped(count: int, cap: int | None) -> int:
    """A setting under a preset's cap, if there is one."""
    return count if cap is None else min(count, cap)


def validate(kind: Any, given: Any, file: Path, under: str = "") -> Any:
    """`given` as a `kind`. It was read from `file`, at the dotted key `under`."""
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as error:
        raise UserError(_describe(file, error, under)) from error


def _describe(file: Path, error: ValidationError, under: str) -> str:
    """A line for each wrong key, with its place in the file."""
    lines = [f"{file} needs correcting:"]
    for problem in error.errors():
        place = ".".join(filter(None, [under, *map(str, problem["loc"])]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            name = str(problem["loc"][-1])
            close = get_close_matches(name, set(_known_keys(Settings)) - {name}, n=1)
            message = "unknown key" + (f"; did you mean {close[0]}?" if close else "")
        elif not isinstance(problem["input"], dict):
            message += f" (it is {problem['input']!r})"
        lines.append(f"  {place}: {message}" if place else f"  {message}")
    return "\n".join(lines)


def _known_keys(record: type[Settings]) -> Iterator[str]:
    yield from record.model_fields
    for subclass in record.__subclasses__():
        yield from _known_keys(subclass)
