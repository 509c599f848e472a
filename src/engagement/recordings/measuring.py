"""A table of each person's pose, gaze and expression over time, for any videos."""

import math
from collections import defaultdict
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from engagement.faces.landmarks.columns import BLENDSHAPES, GAZE, POSE
from engagement.faces.person import Person, State
from engagement.faces.track import FaceTrack
from engagement.recordings.attendance import STRETCH_S, Attendance, faces_in_words, stretches_s
from engagement.recordings.blocks import Block, for_each_person
from engagement.recordings.files import prepare_output, printable_path, warn_of_note
from engagement.runtime.environment import worker_count
from engagement.runtime.errors import UserError
from engagement.runtime.progress import show_progress
from engagement.store.tables import write_table
from engagement.streams.stream import Encoding
from engagement.video.decoding.timeline import Timeline
from engagement.video.footage import Footage

MEASURED = ("found", *POSE, *GAZE, "eye_closure", *BLENDSHAPES)
NO_FACE = np.array([0] + [np.nan] * (len(MEASURED) - 1), np.float16)
RATE_HZ = 15  # A blink keeps the eyes shut for about 0.1 s, so at least one frame shows it.
BLOCK_BYTES = 300_000_000  # at most, of decoded frames
TIMESTAMP_ERROR_S = 0.001  # Some containers round to milliseconds.


def measure_videos(
    videos: list[Path], out: Path | None, rate_hz: float | None, weights: Path | None
) -> tuple[pd.DataFrame, dict[Path, UserError]]:
    """The rows of every readable video, also written to any `out`, and why the others failed."""
    rate_hz = RATE_HZ if rate_hz is None else rate_hz
    if not 0 < rate_hz < math.inf:
        raise UserError(f"The rate is {rate_hz} Hz. Give a number of frames a second above 0.")
    if out:
        prepare_output(out, (".csv",), mark="video,person,time_s,found,yaw_deg")
    encoding = Encoding.model_validate({"encoder": "behaviour"}).with_weights(weights)
    tables, failures = [], {}
    try:
        with ThreadPoolExecutor(worker_count()) as pool:  # Each thread loads the networks once.
            for video in videos:
                try:
                    tables.append(rows := _measure(encoding, Footage(video), rate_hz, pool))
                except UserError as error:
                    failures[video] = error
                    continue
                if out:
                    unit = "rows" if (people := rows.person.nunique()) > 1 else "frames"
                    words = faces_in_words(people, rows.found.sum(), len(rows), unit)
                    print(f"{printable_path(video)}: {words}")
    finally:  # An interrupted batch keeps its finished videos.
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        if out and tables:
            write_table(out, table)
    return table, failures


def times_at_rate(timeline: Timeline, rate_hz: float) -> np.ndarray:
    """float64 (frames,): the time of the first frame in each period that has one."""
    periods = np.floor((timeline.times_s + TIMESTAMP_ERROR_S) * min(rate_hz, 1e9))
    return timeline.times_s[np.unique(periods, return_index=True)[1]]


def _measure(encoding: Encoding, footage: Footage, rate_hz: float, pool: Executor) -> pd.DataFrame:
    timeline, attendance = footage.timeline, Attendance()
    warn_of_note(footage)
    times_s, span_s = times_at_rate(timeline, rate_hz), float(timeline.times_s[-1])
    bytes_per_s = (
        3 * timeline.display.width * timeline.display.height * len(times_s) / max(span_s, 1)
    )
    looks_s = stretches_s(span_s, min(STRETCH_S, BLOCK_BYTES / bytes_per_s))
    starts = times_s.searchsorted([own[0] for own in looks_s])
    blocks = list(map(Block, looks_s, np.split(times_s, starts[1:]), strict=True))

    def work(number: int, held: Footage, person: Person) -> np.ndarray:
        return _encode(encoding, held, blocks[number].times_s, person)

    parts: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    with show_progress(printable_path(footage.video.name), len(blocks)) as advance:
        measured = for_each_person(footage, blocks, attendance, work, pool)
        for start, by_key in zip(starts, measured, strict=True):
            for key, values in by_key.items():
                parts[key][start] = values
            advance()
    attendance.warn_of_faces(footage)

    living, tables = attendance.living, []
    for key, number in attendance.numbers().items():
        if key in living or (number == 1 and not living):
            rows = _rows(parts[key] if key in living else {}, times_s, throughout=len(living) < 2)
            rows.insert(0, "person", number)
            tables.append(rows)
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "video", printable_path(footage.video))
    return table


def _rows(parts: dict[int, np.ndarray], times_s: np.ndarray, *, throughout: bool) -> pd.DataFrame:
    """One person's rows, from the values that start at each row. Others' rows span their stay."""
    ends = [start + len(values) for start, values in parts.items()]
    first, last = (0, len(times_s)) if throughout else (min(parts), max(ends))
    joined = np.tile(NO_FACE, (last - first, 1))
    for start, values in parts.items():
        joined[start - first : start - first + len(values)] = values
    rows = pd.DataFrame(joined.astype(float).round(4), columns=MEASURED).astype({"found": int})
    rows.insert(0, "time_s", times_s[first:last].round(4))
    stay = rows.index if throughout or not rows.found.any() else rows.index[rows.found == 1]
    return rows.loc[stay.min() : stay.max()]


def _encode(
    encoding: Encoding, footage: Footage, times_s: np.ndarray, person: Person
) -> np.ndarray:
    """float16 (frames, len(MEASURED)). The mesh needs only a rough box, so no detector runs."""
    values, guide = np.tile(NO_FACE, (len(times_s), 1)), person.guide(times_s)
    shown = guide.possible & ~person.in_state(State.FROZEN, times_s) & person.is_seen.any()
    if shown.any():
        track = FaceTrack(guide.boxes[shown] + person.offset, np.ones(shown.sum(), bool))
        columns = list(map((encoding.encoder.columns or []).index, MEASURED))
        values[shown] = encoding.encode(footage, times_s[shown], track, None, person)[:, columns]
    return values
