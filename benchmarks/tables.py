"""Printing a benchmark's table, and putting it in its place in the docs."""

import os
import re
import statistics
from pathlib import Path

from benchmarks.processor import describe_processor, is_held_to_avx2
from engagement.runtime.devices import devices
from engagement.runtime.files import write_atomically

# Names a folder of pages. A table goes between `<!-- bench: its title -->` and `<!-- end -->`.
DOCS_VARIABLE = "BENCH_DOCS"


def spread(values: list[float], digits: int = 1) -> str:
    """The median and, for more than one value, the range."""
    text = f"{statistics.median(values):.{digits}f}"
    return text + f" ({min(values):.{digits}f}–{max(values):.{digits}f})" * (len(values) > 1)


def print_table(title: str, rows: list[dict[str, object]]) -> None:
    title += ", held to AVX2" * is_held_to_avx2() + ", on a GPU" * (devices() != ["cpu"])
    lines = rows[0], *(row.values() for row in rows)
    header, *body = ("| " + " | ".join(map(str, line)) + " |" for line in lines)
    table = "\n".join([header, "|---" * len(rows[0]) + "|", *body])
    table += f"\n\nMeasured on {describe_processor()}."
    print(f"\n### {title}\n\n{table}", flush=True)
    if docs := os.environ.get(DOCS_VARIABLE):
        place = re.compile(rf"(?s)(<!-- bench: {re.escape(title)} -->\n).*?(<!-- end -->)")
        for page in Path(docs).glob("*.md"):
            text, found = place.subn(lambda at: f"{at[1]}{table}\n{at[2]}", page.read_text())
            if found:
                write_atomically(page, text.encode())
