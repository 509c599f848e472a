"""ELAN's own .eaf files."""

from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from engagement.datasets.annotations.spans import Span
from engagement.datasets.names import tidy
from engagement.datasets.tree import VIDEO_SUFFIXES
from engagement.runtime.errors import UserError


class _WithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("it declares a document type, which ELAN never does")


def read_elan(path: Path) -> list[Span]:
    try:
        root = ElementTree.parse(path, ElementTree.XMLParser(target=_WithoutEntities())).getroot()
        return _spans(root, path)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{path} is not a sound ELAN file ({cause}). Open it in ELAN and save it again."
        ) from error


def videos_among(media: dict[str, int]) -> dict[str, int]:
    """The videos, each with its offset in milliseconds, or one without a name if there is none."""
    videos = {url: ms for url, ms in media.items() if url.lower().endswith(VIDEO_SUFFIXES)}
    return videos or {"": 0}


def _spans(root: Element, path: Path) -> list[Span]:
    if root.find("HEADER[@TIME_UNITS='milliseconds']") is None and root.findall("*[@TIME_UNITS]"):
        raise ValueError("its times are not in milliseconds")
    videos = videos_among(
        {
            _location(media, path): int(media.get("TIME_ORIGIN", 0))
            for media in root.iterfind("HEADER/MEDIA_DESCRIPTOR")
        }
    )
    times = _slot_times(root)
    by_id = {note.attrib["ANNOTATION_ID"]: note for note in root.iterfind("TIER/ANNOTATION/*")}
    spans = []
    for tier in root.iterfind("TIER"):
        for note in tier.iterfind("ANNOTATION/*"):
            aligned, seen = note, set()
            while parent := aligned.get("ANNOTATION_REF"):
                if parent in seen:
                    raise ValueError(f"annotation {parent} refers to itself")
                seen.add(parent)
                aligned = by_id[parent]
            start, end = (times[slot] for slot in _slots(aligned))
            spans += [
                Span(
                    video,
                    (start + origin) / 1000,
                    (end + origin) / 1000,
                    tidy(note.findtext("ANNOTATION_VALUE", "")),
                    tier=tidy(tier.attrib["TIER_ID"]),
                    view=video,
                    rater=tidy(tier.get("ANNOTATOR", "")),
                )
                for video, origin in videos.items()
            ]
    return spans


def _location(media: Element, path: Path) -> str:
    """The relative link if it leads to a file, since it survives a move to another computer."""
    nearby = path.parent / unquote(media.get("RELATIVE_MEDIA_URL", "")).removeprefix("file:/")
    if nearby.is_file():
        return str(nearby.resolve())
    return unquote(media.attrib["MEDIA_URL"]).removeprefix("file:").removeprefix("//")


def _slots(aligned: Element) -> tuple[str, str]:
    return aligned.attrib["TIME_SLOT_REF1"], aligned.attrib["TIME_SLOT_REF2"]


def _slot_times(root: Element) -> dict[str, float]:
    """Each slot's milliseconds. Those without a value are spread between their neighbours."""
    values = {
        slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")
    }
    times: dict[str, float] = {slot: int(value) for slot, value in values.items() if value}
    # Neighbours on the same tier come first, because the list of slots mixes all tiers.
    for tier in root.iterfind("TIER"):
        following = dict(map(_slots, tier.iter("ALIGNABLE_ANNOTATION")))
        for first in [slot for slot in following if slot in times]:
            run = [first, following.pop(first)]
            while run[-1] not in times and run[-1] in following:
                run.append(following.pop(run[-1]))
            if len(run) > 2 and run[-1] in times:
                even = np.linspace(times[first], times[run[-1]], len(run)).tolist()
                times |= zip(run, even, strict=True)
    if len(times) < len(values):
        known = {place: times[slot] for place, slot in enumerate(values) if slot in times}
        if not known:
            raise ValueError("no annotation has a time")
        even = np.interp(range(len(values)), list(known), list(known.values())).tolist()
        times = dict(zip(values, even, strict=True))
    return times
