"""Marks by which a model knows the clips that it was trained on, without naming them.

A mark is a short keyed hash of a source's content. Only someone who has the source, or its hash,
can compute it. The key comes from the weights, so two models' marks cannot be matched either.
"""

import hmac
import math
from collections import defaultdict

import pandas as pd

# By mark: the intervals that were used, in seconds. There are none where the whole source was.
Marks = dict[str, list[tuple[float, float]]]
# At 64 bits, two datasets of a million clips each share a mark by chance once in ten million times.
MARK_DIGITS = 16
# Annotation tools snap the ends of neighbouring intervals to a frame or so.
_TOUCHING_S = 0.05


def mark_clips(videos: pd.DataFrame, key: str) -> Marks:
    """`videos` has a row for each clip: sha256, and start_s and end_s or NaN."""
    intervals, whole = defaultdict[str, list[tuple[float, float]]](list), set()
    for row in videos.sort_values("start_s").itertuples():
        own = intervals[mark := _mark(row.sha256, key)]
        if math.isnan(row.start_s):
            whole.add(mark)
        elif own and row.start_s <= own[-1][1]:
            own[-1] = own[-1][0], max(own[-1][1], row.end_s)
        else:
            own.append((row.start_s, row.end_s))
    return {mark: [] if mark in whole else intervals[mark] for mark in sorted(intervals)}


def recognise(videos: pd.DataFrame, marks: Marks, key: str) -> pd.DataFrame:
    """For each row of `videos`: is it from a `known_source`, and was any of its own time `seen`?"""
    rows = []
    for row in videos.itertuples():
        used = marks.get(_mark(row.sha256, key))
        is_seen = used is not None and (
            not used
            or math.isnan(row.start_s)
            or any(
                min(end, row.end_s) - max(start, row.start_s) > _TOUCHING_S for start, end in used
            )
        )
        rows.append((used is not None, is_seen))
    return pd.DataFrame(rows, videos.index, ["known_source", "seen"])


def _mark(sha256: str, key: str) -> str:
    return hmac.new(key.encode(), sha256.encode(), "sha256").hexdigest()[:MARK_DIGITS]
