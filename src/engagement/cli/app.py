"""What the commands share. Each imports its own libraries, so that --help is instant."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from engagement.runtime.errors import UserError

app = typer.Typer(
    description="Train, evaluate and use student-engagement models. `dvc repro` runs the pipeline.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
Videos = Annotated[list[Path], Argument(metavar="VIDEO...", help="Videos, or folders of them.")]
Weights = Annotated[
    Path | None, Option(help="A folder of pretrained weights, in place of a download.")
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", help="Run this Python file, which the model needs.")
]


def _show_version(asked: bool) -> None:
    if asked:
        from engagement.pipeline.project.template import PACKAGE, package_version

        print(f"engagement {package_version()}, from {PACKAGE}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Name the code that runs here.")
    ] = False,
) -> None:
    pass


def say_which_settings() -> None:
    from engagement.pipeline.commands import params_file

    print(f"Settings: {params_file() or 'the defaults, since this is no project'}", file=sys.stderr)


def exit_if_any(failures: Mapping[Path, UserError]) -> None:
    if failures:
        reasons = "".join(f"\n  {error}" for error in failures.values())
        raise UserError(f"{len(failures)} of the videos failed:{reasons}")
