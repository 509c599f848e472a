"""Writing the label table for a study's annotation files."""

from collections.abc import Sequence
from pathlib import Path

from engagement.datasets.annotations.table import COLUMNS, Imported, join_annotations
from engagement.recordings.files import Paths, prepare_output
from engagement.runtime.errors import UserError
from engagement.store.tables import as_csv, write_table


def import_annotations(files: Paths, out: str | Path, tiers: str | Sequence[str] = ()) -> Imported:
    """Write ELAN, BORIS, CARMA and DARMA files as one CSV: file, start, end, label and rater.

    `tiers` chooses among ELAN's tiers, BORIS's subjects, DARMA's axes and simultaneous videos.
    """
    out = Path(out)
    prepare_output(out, (".csv",), ",".join(COLUMNS) + "\n")
    imported = join_annotations(
        map(Path, [files] if isinstance(files, str | Path) else files),
        [tiers] if isinstance(tiers, str) else tiers,
    )
    times = {name: imported.table[name].map("{:.3f}".format) for name in ("start", "end")}
    table = imported.table.assign(**times)
    # People correct labels in this table, so not even an earlier output may be replaced.
    if out.exists() and out.read_bytes() not in (b"", as_csv(table)):
        raise UserError(
            f"{out} has other rows, which may be yours. Delete it, or choose another name."
        )
    write_table(out, table)
    return imported
