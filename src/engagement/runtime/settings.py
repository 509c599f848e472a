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


def capped(count: int, cap: int | None) -> int:
    """A setting under a preset's cap, if there is one."""
    return count if cap is None else min(count, cap)


def validate(kind: Any, given: Any, file: Path, under: str = "") -> Any:
    """`given` as a `kind`. It was read from `file`, at the dotted key `under`."""
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as error:
        raise UserError(_describe(file, error, kind, given, under)) from error


def _describe(file: Path, error: ValidationError, kind: Any, given: Any, under: str) -> str:
    """A line for each wrong key, with its place in the file."""
    lines = [f"{file} needs correcting:"]
    for problem in error.errors():
        place = ".".join(filter(None, [under, *_keys_along(problem["loc"], given)]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            name = str(problem["loc"][-1])
            close = get_close_matches(name, set(_known_keys(kind)) - {name}, n=1)
            message = "unknown key" + (f"; did you mean {close[0]}?" if close else "")
        elif not isinstance(problem["input"], dict):
            message += f" (it is {problem['input']!r})"
        lines.append(f"  {place}: {message}" if place else f"  {message}")
    return "\n".join(lines)


def _keys_along(location: tuple[int | str, ...], given: Any) -> Iterator[str]:
    """Pydantic's location, without the network names that it inserts between the file's keys."""
    for part in location:
        section = given if isinstance(given, dict) else {}
        if part in section or section.get("name") != part:
            given = section.get(part)
            yield str(part)


def _known_keys(kind: Any) -> Iterator[str]:
    schema = TypeAdapter(kind).json_schema()
    for record in [schema, *schema.get("$defs", {}).values()]:
        yield from record.get("properties", {})
