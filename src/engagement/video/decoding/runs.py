"""Planning which packets must be decoded for the chosen frames."""

from dataclasses import dataclass

import numpy as np

from engagement.video.decoding.packets import first_keyframe
from engagement.video.decoding.timeline import Timeline

# More than any encoder moves a frame between file order and display order.
_REORDER_PACKETS = 32


@dataclass(frozen=True)
class PacketRun:
    """The packets from keyframe `start` up to `stop`, which suffice for the frames `numbers`."""

    start: int
    stop: int
    numbers: np.ndarray
    jumps: bool
    """It starts after the first keyframe."""


def whole_run(timeline: Timeline, numbers: np.ndarray) -> PacketRun:
    return PacketRun(first_keyframe(timeline.packets), len(timeline.packets), numbers, jumps=False)


def plan_runs(timeline: Timeline, numbers: np.ndarray) -> list[PacketRun]:
    """Group increasing frame numbers into runs, leaving out the packets that none depends on."""
    packets, own = timeline.packets, timeline.frame_packets[numbers]
    keyframes = np.flatnonzero(packets["keyframe"])
    if packets["new_settings"][1:].any():
        keyframes = keyframes[:1]
    margin = _REORDER_PACKETS if timeline.stamped_in_file_order else 0
    nearest = np.searchsorted(keyframes[1:], own - margin, side="right")
    # In an open GOP, a frame stored after a keyframe but shown before it needs the previous one.
    nearest -= (packets["tick"][keyframes[nearest]] > packets["tick"][own]) & (nearest > 0)
    starts = np.minimum.accumulate(keyframes[nearest][::-1])[::-1]
    stops = np.maximum.accumulate(timeline.frame_packets)[numbers] + 1 + margin
    groups = np.split(np.arange(len(numbers)), np.flatnonzero(starts[1:] > stops[:-1]) + 1)
    return [
        PacketRun(
            int(starts[g[0]]), int(stops[g[-1]]), numbers[g], jumps=starts[g[0]] > keyframes[0]
        )
        for g in groups
    ]
