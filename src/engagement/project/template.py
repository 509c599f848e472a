"""The files that make a project. The repository's own are the only copy."""

import tomllib
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# pyproject.toml puts the same list in the wheel, and a test holds the two together.
PROJECT_FILES = (
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    "Makefile",
    "constraints.txt",
    "dvc.yaml",
    "params.yaml",
    "pyproject.toml",
    "stages",
    "studies",
    "weights/README.md",
)


def template_folder() -> Path:
    """Inside the installed package or, when running from a checkout, its root."""
    packaged = PACKAGE / "template"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def template_files() -> dict[str, Path]:
    """The source of each file of a new project, by its POSIX path there."""
    places = {name: template_folder() / name for name in PROJECT_FILES}
    places |= {f"src/engagement/{part.name}": part for part in PACKAGE.iterdir()}
    places.pop("src/engagement/template", None)
    return {
        (name / file.relative_to(place)).as_posix(): file
        for name, place in ((Path(name), place) for name, place in sorted(places.items()))
        for file in (sorted(place.rglob("*")) if place.is_dir() else [place])
        if file.is_file() and file.suffix != ".pyc"
    }


def package_version() -> str:
    """Of the code that is running, which may be a project's copy rather than the installed one."""
    with (template_folder() / "pyproject.toml").open("rb") as file:
        return str(tomllib.load(file)["project"]["version"])
