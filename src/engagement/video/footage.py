"""A video that is open for reading frames by time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import Timeline, probe


@dataclass
class Footage:
    video: Path
    held: dict[int, np.ndarray] = field(default_factory=dict)
    """Frames that are decoded already, by number. If there are any, no others may be asked for."""
    known_timeline: Timeline | None = None

    @property
    def timeline(self) -> Timeline:
        self.known_timeline = self.known_timeline or probe(self.video)
        return self.known_timeline

    def frames(self, times_s: np.ndarray) -> Iterator[np.ndarray]:
        """As `read_frames`."""
        if self.held:
            return (self.held[number] for number in self.timeline.frames_at(times_s))
        return read_frames(self.video, times_s, timeline=self.timeline)

    def holding(self, blocks_s: list[np.ndarray]) -> Iterator["Footage"]:
        """For each block of times in turn, footage with its frames in memory. Decodes once."""
        blocks = [np.unique(self.timeline.frames_at(times_s)) for times_s in blocks_s]
        decoded = self.frames(self.timeline.times_s[np.concatenate(blocks)])
        for numbers in blocks:
            yield Footage(self.video, dict(zip(numbers, decoded, strict=False)), self.timeline)
