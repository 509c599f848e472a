"""The commands for a labelled dataset."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from engagement.cli.app import app, say_which_settings


@app.command()
def audit(
    root: Annotated[Path, Argument(metavar="ROOT", help="The dataset's folder.")],
    manifest: Annotated[Path | None, Option(help="Write the usable clips to this CSV.")] = None,
) -> None:
    """Count a dataset's clips, and name those that cannot be used."""
    from engagement.datasets.audit import describe_audit
    from engagement.pipeline.commands import audit

    say_which_settings()
    print(describe_audit(audit(root, manifest=manifest).audit, full=True))
