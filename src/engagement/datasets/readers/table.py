"""The reader for label tables: a row per file or interval, with its label or its raters' labels."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from engagement.datasets.columns import (
    GROUP,
    LABEL_BY,
    TARGET,
    DoubtfulColumnsError,
    Places,
    describe_columns,
    find_groups,
    find_header,
)
from engagement.datasets.labelling.boxes import find_box_columns, read_box
from engagement.datasets.labelling.intervals import Intervals
from engagement.datasets.listing import READERS, Entry, Listing, ReaderSettings
from engagement.datasets.names import comparable, id_key, is_blank, some, split_named
from engagement.datasets.settings import SPLITS, Column, Columns, DatasetSettings
from engagement.datasets.sheets import Row, read_sheets
from engagement.datasets.tree import Tree, import_advice, inside_root, names_labels
from engagement.runtime.errors import UserError

_MAX_TABLES_TRIED = 20  # past this they are per-clip files
_SUMMARY_ROWS = {"total", "grand total", "sum", "mean", "average", "count"}


@dataclass(frozen=True)
class LabelFile:
    """One table of a dataset, and the split that all of its rows are in, if any."""

    tree: Tree
    table: str
    split: str
    dataset: DatasetSettings
    targets: Mapping[str, Column]  # the columns of further targets

    def clip(self, row: Row, places: Places) -> Entry:
        name, label, subject, split, rater = (
            row.cell(places.get(role)) for role in ("file", "label", "subject", "split", "rater")
        )
        split = self.split or split_named(split, self.dataset.split_names) or split
        homes: list[Callable[[str], bool]] = [
            lambda folder: id_key(folder) == id_key(subject),
            lambda folder: split_named(folder, self.dataset.split_names) == split,
        ]
        path = self.tree.find_video(name, table=self.table, source=row.source, homes=homes)
        label, subject, split, rater = map(_value, (label, subject, split, rater))
        others = _cells_of(TARGET, row, places)
        return Entry(
            name, row.source, path, label, subject, split, self.table, rater=rater, others=others
        )

    def read(
        self, rows: list[Row], columns: Columns, unnamed: Places | None, note: Callable[[str], None]
    ) -> list[Entry]:
        """The clips in `rows`. `unnamed` gives the columns of a table without a known header."""
        if found := find_header(rows, columns, self.targets):
            number, places = found
            header = rows[number]
            body = [row for row in rows[number + 1 :] if row.cells != header.cells]
            _check_widths(header, body)
            headers = header.cells
        elif unnamed:
            places, body = unnamed, self._without_title(rows, unnamed, note)
            headers = [""] * max(max(places.values()) + 1, *(len(row.cells) for row in body), 0)
            # A header that was taken for a title may still give the unit of the times.
            header = [Row(self.table, []), *rows][len(rows) - len(body)]
        else:
            widest = max(rows[:10], key=lambda row: len(row.cells), default=Row(self.table, []))
            raise UserError(
                f"{widest.source}: found no header with the columns {columns.file or 'file'!r} and "
                f"{columns.label or 'label'!r}; this row has: {some(widest.cells) or 'nothing'}. "
                "Set dataset.columns to the right headers or positions, such as {file: 1, "
                "label: 2}. If the labels are the names of folders, set dataset.format to folders."
            )
        listed, groups = [], find_groups(headers, self.dataset.groups)
        for row in body:
            if row.cell(places["file"]):
                clip = replace(self.clip(row, places), groups=_cells_of(GROUP, row, groups))
                if clip.path or comparable(clip.name) not in _SUMMARY_ROWS:
                    listed.append((row, clip))
            elif row.cell(places.get("label")) or _cells_of(LABEL_BY, row, places):
                raise UserError(f"{row.source}: a label has no file. Add it, or delete the row.")
        if not listed:
            raise UserError(f"{self.table} lists no clips. Check that it is the whole label file.")
        intervals = Intervals(header, [row for row, _ in listed], places, self.dataset)
        boxes, clips = find_box_columns(header, places) if found else {}, []
        for row, clip in listed:
            clip = replace(clip, box=read_box(row, boxes)) if boxes else clip
            ratings = _cells_of(LABEL_BY, row, places)
            timed = intervals.add_to(clip, row) if clip.label or ratings else clip
            by_rater = [replace(timed, rater=who, label=label) for who, label in ratings.items()]
            clips += by_rater or [timed]
        used = places | boxes | ({} if intervals.is_cut else intervals.places) | groups
        note(f"{self.table}: {describe_columns(headers, used)}.")
        return clips

    def _without_title(
        self, rows: list[Row], places: Places, note: Callable[[str], None]
    ) -> list[Row]:
        """Skips the first rows while they name no video and have a label that no other row has."""
        place = next(place for role, place in places.items() if role.startswith("label"))
        uses = Counter(row.cell(place) for row in rows)
        for number, row in enumerate(rows):
            label = row.cell(place)
            if (label and uses[label] > 1) or self.clip(row, places).path:
                return rows[number:]
            note(f"{row.source} was taken for a title or a header: {some(row.cells)}.")
        return rows


def _value(cell: str) -> str:
    return "" if is_blank(cell) else cell


def _cells_of(prefix: str, row: Row, places: Places) -> dict[str, str]:
    """The filled cells whose roles start with `prefix`, by the name that follows it."""
    return {
        role.removeprefix(prefix): row.cell(place)
        for role, place in places.items()
        if role.startswith(prefix) and _value(row.cell(place))
    }


@READERS.register("table")
def read_found_tables(_: ReaderSettings, tree: Tree, dataset: DatasetSettings) -> Listing:
    if not (tables := find_tables(tree, dataset)):
        if tree.annotations:
            raise UserError(import_advice(tree.annotations))
        raise tree.not_found(f"{tree.root} holds no label table. Name it in dataset.label_files.")
    return read_tables(tree, dataset, tables)


def read_tables(tree: Tree, dataset: DatasetSettings, tables: Mapping[str, str]) -> Listing:
    """Reads `tables`, which maps a split, or "" for a single table, to a file."""
    columns = dataset.columns
    if not (columns.label or columns.raters) and dataset.target != "engagement":
        columns = columns.model_copy(update={"label": dataset.target})
    targets = {name: own.column or name for name, own in dataset.other_targets.items()}
    clips: list[Entry] = []
    notes: list[str] = []
    for split, name in tables.items():
        table = inside_root(name, "dataset.label_files")
        if table in tree.annotations:
            raise UserError(import_advice([table]))
        rows = _choose_sheet(read_sheets(tree.root, table), table, dataset.sheet, columns, targets)
        label_file = LabelFile(tree, table, split, dataset, targets)
        unnamed = _unnamed_places(label_file, rows, columns)
        clips += label_file.read(rows, columns, unnamed, notes.append)
    return Listing("table", clips, notes)


def find_tables(tree: Tree, dataset: DatasetSettings) -> dict[str, str]:
    """The label files that the settings name, or else the obvious ones. Empty if there are none."""
    if isinstance(dataset.label_files, str):
        return {"": dataset.label_files}
    if dataset.label_files:
        return {
            split: dataset.label_files[split] for split in SPLITS if split in dataset.label_files
        }
    tables = [table for table in tree.tables if names_labels(table)]
    if not tables:
        nearest = sorted(tree.tables, key=lambda table: table.count("/"))[:_MAX_TABLES_TRIED]
        tables = [table for table in nearest if _lists_videos(tree, table, dataset)]
        # An unreadable spreadsheet may hold the labels, so it is reported rather than passed over.
        if not (tables or tree.annotations):
            tables = [table for table in nearest if not table.lower().endswith(".json")]
    if len(tables) <= 1:
        return {"": tables[0]} if tables else {}
    by_split = {_split_in_name(table, dataset): table for table in tables}
    if "" in by_split or len(by_split) < len(tables):
        raise UserError(
            f"The labels could be in any of {some(tables)}. Set dataset.label_files to one, or to "
            "one per split. If the labels are the names of folders, set dataset.format to folders."
        )
    return by_split


def _lists_videos(tree: Tree, table: str, dataset: DatasetSettings) -> bool:
    try:
        return any(clip.path for clip in read_tables(tree, dataset, {"": table}).clips)
    except DoubtfulColumnsError:
        return True
    except UserError:
        return False


def _split_in_name(table: str, dataset: DatasetSettings) -> str:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", table)
    splits = {split for word in words if (split := split_named(word, dataset.split_names))}
    return splits.pop() if len(splits) == 1 else ""


def _choose_sheet(
    sheets: dict[str, list[Row]],
    table: str,
    name: str | None,
    columns: Columns,
    targets: Mapping[str, Column],
) -> list[Row]:
    filled = [title for title, rows in sheets.items() if rows] or list(sheets)[:1]
    if name and "" not in sheets:
        chosen = [title for title in sheets if title == name]
    else:
        chosen = [
            title for title in filled if find_header(sheets[title], columns, targets)
        ] or filled
    if len(chosen) != 1:
        raise UserError(f"{table}: set dataset.sheet to the one with the labels: {some(filled)}.")
    return sheets[chosen[0]]


def _unnamed_places(label_file: LabelFile, rows: list[Row], columns: Columns) -> Places | None:
    """The positions in the settings; without settings, file and label if there are two columns."""
    given = columns.model_dump(exclude_none=True, exclude={"raters"})
    given |= {f"{LABEL_BY}column {position}": position for position in columns.raters}
    given |= {TARGET + name: position for name, position in label_file.targets.items()}
    if not given and max((len(row.cells) for row in rows), default=0) == 2:
        # A first row that names no video is a header, and says that these are something else.
        places = {"file": 0, "label": 1}
        first = next(row for row in rows if len(row.cells) == 2)
        return places if label_file.clip(first, places).path else None
    has_label = columns.label or columns.raters
    if columns.file and has_label and all(isinstance(at, int) for at in given.values()):
        return {role: position - 1 for role, position in given.items()}
    return None


def _check_widths(header: Row, body: list[Row]) -> None:
    for row in body:
        if len(row.cells) > len(header.cells):
            raise UserError(
                f"{row.source}: {len(row.cells)} values stand under {len(header.cells)} headers. "
                "Give each column a header, and put quotes around a value that has a comma in it."
            )
