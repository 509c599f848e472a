"""Decoding a recording once, and giving each window's network inputs in turn."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engagement.faces.settings import HaarSettings
from engagement.inference.streams import Stream
from engagement.inference.windows import Grid
from engagement.runtime.environment import worker_count
from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import Timeline

# Each block in flight holds its decoded frames, and a few keep every core busy.
MAX_BLOCKS_IN_FLIGHT = 4
# A face in a frame or two is someone passing by, or a false detection.
MIN_FACE_RATE = 0.1


@dataclass(frozen=True)
class Rows:
    """One stream over a block or a window."""

    values: np.ndarray  # empty where no window will need them
    found: np.ndarray | None  # bool (frames,), where a face was looked for


@dataclass(frozen=True)
class Window:
    inputs: list[np.ndarray] | None  # None without a face
    face_rate: float


def scan_windows(
    video: Path,
    timeline: Timeline,
    streams: Sequence[Stream],
    grids: Sequence[Grid],
    starts_s: Sequence[float],
) -> Iterator[Window]:
    plans = [[grid.rows(start_s) for grid in grids] for start_s in starts_s]
    uses = [{block for rows in plan for block, _ in rows} for plan in plans]
    # A block with no face is still needed by a window that reaches into a block with one.
    shared = {block for used in uses if len(used) > 1 for block in used}
    arriving = _scan_blocks(video, timeline, streams, grids, sorted(set().union(*uses)), shared)
    blocks: dict[int, list[Rows | None]] = {}
    for plan, wanted in zip(plans, uses, strict=True):
        while max(wanted) not in blocks:
            blocks.update([next(arriving)])
        blocks = {block: rows for block, rows in blocks.items() if block >= min(wanted)}
        window = [
            _join([(blocks[block][stream], part) for block, part in rows])
            for stream, rows in enumerate(plan)
        ]
        rate = _face_rate([rows.found for rows in window])
        yield Window([rows.values for rows in window] if rate >= MIN_FACE_RATE else None, rate)


def _join(parts: list[tuple[Rows | None, slice]]) -> Rows:
    present = [(rows, part) for rows, part in parts if rows]
    found = [rows.found[part] for rows, part in present if rows.found is not None]
    values = np.concatenate([rows.values[part] for rows, part in present])
    return Rows(values, np.concatenate(found) if found else None)


def _scan_blocks(
    video: Path,
    timeline: Timeline,
    streams: Sequence[Stream],
    grids: Sequence[Grid],
    blocks: list[int],
    shared: set[int],
) -> Iterator[tuple[int, list[Rows | None]]]:
    numbers = {
        block: [timeline.frames_at(grid.block_times_s(block)) for grid in grids] for block in blocks
    }
    distinct = {block: np.unique(np.concatenate(numbers[block])) for block in blocks}
    times_s = timeline.times_s[np.concatenate(list(distinct.values()))]
    decoded = read_frames(video, times_s, timeline=timeline)
    in_flight = min(worker_count(), MAX_BLOCKS_IN_FLIGHT)
    running: deque[tuple[int, Future[list[Rows | None]]]] = deque()
    with ThreadPoolExecutor(in_flight) as pool:
        for block in blocks:
            frames = dict(zip(distinct[block], decoded, strict=False))
            clips = [[frames[number] for number in own] for own in numbers[block]]
            running.append(
                (block, pool.submit(_analyse, streams, clips, is_shared=block in shared))
            )
            if len(running) > in_flight:
                oldest, rows = running.popleft()
                yield oldest, rows.result()
        for block, rows in running:
            yield block, rows.result()


def _analyse(
    streams: Sequence[Stream], clips: list[list[np.ndarray]], *, is_shared: bool
) -> list[Rows | None]:
    """Each stream's rows for one block. A stream's grid may have ended before the block."""
    tracks = [
        stream.track(frames) if frames else None
        for stream, frames in zip(streams, clips, strict=True)
    ]
    seen = list(tracks)
    if not any(stream.detector for stream in streams) and clips[0]:
        # A model of the scene alone must not label an empty room either.
        seen[0] = streams[0].model_copy(update={"detector": HaarSettings()}).track(clips[0])
    found = [track.found if track else None for track in seen]
    is_needed = is_shared or _face_rate(found) >= MIN_FACE_RATE
    return [
        Rows(stream.values(frames, track) if is_needed else np.empty(0), own) if frames else None
        for stream, frames, track, own in zip(streams, clips, tracks, found, strict=True)
    ]


def _face_rate(found: list[np.ndarray | None]) -> float:
    return min(float(own.mean()) for own in found if own is not None)
