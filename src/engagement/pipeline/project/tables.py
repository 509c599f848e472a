"""Tables for a terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

WIDTH = 100


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, numbers: slice) -> None:
    """The columns in `numbers` are set to the right. The others wrap, so that nothing is cut."""
    columns = [Column(title, overflow="fold") for title in header]
    for column in columns[numbers]:
        column.justify, column.no_wrap = "right", True
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
    )
    for row in rows:
        table.add_row(*row)
    Console(width=WIDTH, markup=False, emoji=False, highlight=False).print(table)
    print()
