"""The command for the files of annotation tools."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from engagement.cli.app import app


@app.command("import")
def import_annotations(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="The annotation files.")],
    out: Annotated[Path, Option(metavar="TABLE.csv", help="The label table to write.")],
    tier: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A tier, subject, axis or video to use. It can be repeated."),
    ] = None,
) -> None:
    """Turn ELAN, BORIS, CARMA and DARMA files into one label table."""
    from engagement.datasets.names import printable, some
    from engagement.recordings.annotations import import_annotations

    imported = import_annotations(files, out, tier or ())
    for note in imported.notes:
        print(printable(note))
    print(f"Wrote {out}. Rows: {len(imported.table):,}.")
    for title, column in (("Videos", "file"), ("Raters", "rater")):
        print(f"{title}: {some(list(imported.table[column].unique()))}")
