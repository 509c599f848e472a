"""Writing the label table for a study's annotation files."""

import re
from collections.abc import Sequence
from pathlib import Path

from engagement.datasets.annotations.table import COLUMNS, Imported, join_annotations
from engagement.recordings.files import Paths, prepare_output
from engagement.runtime.errors import UserError
from engagement.store.tables import write_table

_OWN_TIMES = re.compile(rb",\d+\.\d{3},\d+\.\d{3},")


def import_annotations(files: Paths, out: str | Path, tiers: str | Sequence[str] = ()) -> Imported:
    """Write ELAN, BORIS, CARMA and DARMA files as one CSV: file, start, end, label and rater.

    `tiers` chooses among ELAN's tiers, BORIS's subjects, DARMA's axes and simultaneous videos.
    """
    out = Path(out)
    prepare_output(out, (".csv",), ",".join(COLUMNS) + "\n")
    # A table that someone typed can have the same header, but hardly three decimals throughout.
    if out.exists() and not all(map(_OWN_TIMES.search, out.read_bytes().splitlines()[1:])):
        raise UserError(f"{out} has rows that this command did not write. Choose another name.")
    imported = join_annotations(
        map(Path, [files] if isinstance(files, str | Path) else files),
        [tiers] if isinstance(tiers, str) else tiers,
    )
    times = {name: imported.table[name].map("{:.3f}".format) for name in ("start", "end")}
    write_table(out, imported.table.assign(**times))
    return imported
