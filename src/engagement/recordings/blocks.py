"""Working through a recording in blocks, from one decoding and in bounded memory.

This thread decodes and tells people apart, because each block depends on the one before. Other
threads then work on each person.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engagement.faces.person import Person, State
from engagement.recordings.attendance import Attendance
from engagement.runtime.environment import worker_count
from engagement.runtime.heap import release_freed_memory
from engagement.video.footage import Footage

# Each block in flight holds its decoded frames, and a few keep every core busy.
MAX_BLOCKS_IN_FLIGHT = 4


class Block(NamedTuple):
    looks_s: np.ndarray
    """When to look for people."""
    times_s: np.ndarray
    """The frames that the work needs."""


def for_each_person[Result](
    footage: Footage,
    blocks: Sequence[Block],
    attendance: Attendance,
    work: Callable[[int, Footage, Person], Result],
    pool: Executor,
    *,
    looks_for_people: bool = True,
) -> Iterator[dict[int, Result]]:
    """For each block in turn, `work(its place in blocks, its footage, a person)` by their keys."""
    wanted_s = [np.concatenate(block) if looks_for_people else block.times_s for block in blocks]
    running: deque[dict[int, Future[Result]]] = deque()
    for number, (block, held) in enumerate(zip(blocks, footage.holding(wanted_s), strict=True)):
        if looks_for_people:
            people = attendance.take(held, block.looks_s)
            needed = footage.timeline.frames_at(block.times_s)
            held = replace(held, held={frame: held.held[frame] for frame in needed})
        else:
            anyone = Person.nobody(block.looks_s, State.UNKNOWN)
            people = attendance.note({0: anyone}, block.looks_s)
        running.append({key: pool.submit(work, number, held, own) for key, own in people.items()})
        del held
        release_freed_memory()
        # A block of many people is work enough for every core.
        while running and (
            len(running) > MAX_BLOCKS_IN_FLIGHT
            or sum(max(len(later), 1) for later in list(running)[1:]) >= worker_count()
        ):
            yield {key: result.result() for key, result in running.popleft().items()}
    for results in running:
        yield {key: result.result() for key, result in results.items()}
