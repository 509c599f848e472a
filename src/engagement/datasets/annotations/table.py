"""Choosing among the spans of annotation files, and joining them into one label table."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from engagement.datasets.annotations.boris import read_boris
from engagement.datasets.annotations.carma import read_carma
from engagement.datasets.annotations.elan import read_elan
from engagement.datasets.annotations.elan_text import read_elan_text
from engagement.datasets.annotations.spans import Span, path_parts
from engagement.datasets.annotations.tools import Tool, tool_of
from engagement.datasets.names import comparable, natural_key, some
from engagement.runtime.errors import UserError

COLUMNS = ("file", "start", "end", "label", "rater")
_READERS: dict[Tool | None, Callable[[Path], list[Span]]] = {
    "elan": read_elan,
    "elan_text": read_elan_text,
    "boris": read_boris,
    "carma": read_carma,
    None: read_elan_text,  # In milliseconds and without a header, only its sums identify it.
}
Files = dict[Path, list[Span]]


@dataclass(frozen=True)
class Imported:
    table: pd.DataFrame  # file, start, end, label and rater, with times in seconds
    notes: list[str]  # what was skipped or assumed


def read_spans(path: Path) -> list[Span]:
    if not path.is_file():
        raise UserError(f"{path} is not a file. Name each annotation file, as in folder/*.eaf.")
    spans = _READERS[tool_of(path)](path)
    if not spans:
        raise UserError(f"{path} holds no annotations. Leave it out, or export it again.")
    return spans


def join_annotations(paths: Iterable[Path], tiers: Sequence[str] = ()) -> Imported:
    files = {path: read_spans(path) for path in {path.resolve(): path for path in paths}.values()}
    notes: list[str] = []
    files = {path: _usable(path, spans, notes) for path, spans in _chosen(files, tiers).items()}
    files = _with_short_names(files, notes)
    raters = _raters(files)
    rows = [
        (span.media, span.start, span.end, span.label, raters[span.media][_origin(path, span)])
        for path, spans in files.items()
        for span in spans
    ]
    if not rows:
        cause = "No annotation has both a duration and a value. Choose other files or tiers."
        raise UserError("\n".join([cause, *notes]))
    rows.sort(key=lambda row: (natural_key(row[0]), row[4], row[1:3]))
    return Imported(pd.DataFrame(rows, columns=list(COLUMNS)), notes)


def _chosen(files: Files, names: Sequence[str]) -> Files:
    """The spans of the named tiers and cameras. Nothing is guessed where there is a choice."""
    everything = [span for spans in files.values() for span in spans]
    tiers = {span.tier for span in everything} - {""}
    views = {span.view for span in everything} - {""}
    named_views = set()
    for name in set(names) - tiers:
        ending = path_parts(name)
        matches = {view for view in views if path_parts(view)[-len(ending) :] == ending}
        if not matches:
            raise UserError(
                f"No annotation in {some(list(map(str, files)), 3)} belongs to {name!r}. "
                + (f"Give --tier one of {_listed(tiers | views)}." if tiers else "Omit --tier.")
            )
        named_views |= matches
    chosen = {}
    for path, spans in files.items():
        own = {span.tier for span in spans}
        if tiers & set(names):
            spans = [span for span in spans if not span.tier or span.tier in names]
        if not spans or (not tiers & set(names) and _several(spans, "media", "tier")):
            raise UserError(
                f"{path} has the tiers, subjects or axes {_listed(own)}. Choose the one with the "
                "labels by --tier NAME, and repeat that if each rater has one."
            )
        cameras = _several(spans, "session", "view")
        sessions = {span.session for span in spans}
        spans = [span for span in spans if span.view not in cameras or span.view in named_views]
        if sessions != {span.session for span in spans}:
            raise UserError(
                f"{path} has the videos {_listed(cameras)}. Choose the one that shows the person "
                "by adding --tier with its name."
            )
        chosen[path] = spans
    return chosen


def _several(spans: list[Span], within: str, field: str) -> set[str]:
    """The values of a field that have a rival among the spans that agree on another field."""
    groups = defaultdict(set)
    for span in spans:
        groups[getattr(span, within)].add(getattr(span, field))
    return {value for group in groups.values() if len(group) > 1 for value in group}


def _listed(names: Collection[str]) -> str:
    return some([repr(name) for name in sorted(names, key=natural_key)], 40)


def _name(media: str, depth: int = 1) -> str:
    return "/".join(path_parts(media)[-depth:])


def _usable(path: Path, spans: list[Span], notes: list[str]) -> list[Span]:
    stem = path.stem.removesuffix(".eaf")
    kept, skipped = [], Counter[str]()
    for span in spans:
        start, end = round(max(0.0, span.start), 3), round(span.end, 3)
        if span.end < span.start:
            raise UserError(
                f"{path}: {span.label!r} starts at {span.start:.3f} s, after its end at "
                f"{span.end:.3f} s. Correct its times."
            )
        if span.start == span.end:
            skipped["without a duration (point events)"] += 1
        elif end <= start:
            skipped["outside the video"] += 1
        elif span.skipped or not span.label:
            skipped[span.skipped or "without a value"] += 1
        else:
            kept.append(replace(span, media=span.media or stem, start=start, end=end))
    said = [f"Skipped {count:,} {reason}." for reason, count in skipped.items()]
    said += sorted({span.remark for span in kept} - {""})
    if not all(span.media for span in spans):
        said.append(f"No video is named, so the table calls it {stem!r}.")
    if tiers := _several(kept, "media", "tier"):
        said.append(f"{_listed(tiers)} count as ratings of the same person and quality.")
    notes += [f"{path}: {note}" for note in said]
    return kept


def _with_short_names(files: Files, notes: list[str]) -> Files:
    """Videos go by their names, since each rater's computer has its own folders."""
    places: dict[str, dict[str, set[Path]]] = defaultdict(lambda: defaultdict(set))
    for path, spans in files.items():
        for media in {span.media for span in spans}:
            places[comparable(_name(media))][media].add(path)
    names: dict[str, str] = {}
    for namesakes in places.values():
        depth = 1
        users = Counter(path for paths in namesakes.values() for path in paths)
        if max(users.values()) > 1 or all(map(os.path.isfile, namesakes)):
            # These are surely different videos, so they keep the folders that tell them apart.
            while len({_name(media, depth) for media in namesakes}) < len(
                {tuple(path_parts(media)) for media in namesakes}
            ):
                depth += 1
        elif len(namesakes) > 1:
            notes.append(f"{_listed(namesakes)} count as one video. If they differ, rename them.")
        names |= {media: _name(media, depth) for media in namesakes}
    return {
        path: [replace(span, media=names[span.media]) for span in spans]
        for path, spans in files.items()
    }


def _origin(path: Path, span: Span) -> tuple[str, ...]:
    """What could tell one rater from another, with the most readable first."""
    return (span.tier, span.session, path.stem, path.parent.name, path.name, str(path.parent))


def _raters(files: Files) -> dict[str, dict[tuple[str, ...], str]]:
    """For each video, a distinct name for each origin of its spans."""
    raters: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
    for path, spans in files.items():
        rivals = _several(spans, "media", "tier")
        for span in spans:
            tier = span.tier if span.tier in rivals else ""
            name = span.rater or tier or span.session or path.stem
            raters[span.media][_origin(path, span)] = name
    for names in raters.values():
        for place in range(len(next(iter(names)))):
            for name in set(names.values()):
                namesakes = [origin for origin in names if names[origin] == name]
                if len({origin[place] for origin in namesakes}) > 1:
                    names |= {origin: f"{name} ({origin[place]})" for origin in namesakes}
    return raters
