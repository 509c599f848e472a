"""A recording of which only a toolkit's table is left: it has times, and no pictures."""

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from engagement.datasets.sources.face_tables import FaceTable, read_face_table
from engagement.runtime.errors import UserError
from engagement.video.decoding.errors import VideoError
from engagement.video.decoding.frames import VideoFacts
from engagement.video.decoding.timeline import Timeline
from engagement.video.footage import USUAL_FRAME_RATE, Footage, timeline_without_packets
from engagement.video.memory import remembered

_reader_of = lru_cache(
    lambda columns: remembered(partial(read_face_table, columns=columns), files=4)
)


def read_table_once(path: Path, columns: tuple[str, ...] = ()) -> FaceTable:
    """As `read_face_table`, without reading a recording's table again for each window."""
    return _reader_of(columns)(path)


class TableFootage(Footage):
    def holding(self, blocks_s: list[np.ndarray]) -> Iterator[Footage]:
        return (self for _ in blocks_s)

    def verify(self) -> VideoFacts:
        times_s = self.whole.times_s
        return VideoFacts(len(times_s), float(times_s[-1]), width=0, height=0)

    def _probe(self) -> Timeline:
        """Frames that the table lacks keep their places, so that time starts with the video's."""
        try:
            table = read_table_once(self.video)
        except UserError as error:
            cause = str(error).removeprefix(str(self.video)).removeprefix(":")
            raise VideoError(self.video, cause.strip()) from error
        numbers = np.arange(table.frames[-1] + 1)
        if table.times_s is None:
            times_s = numbers / (self.frame_rate or USUAL_FRAME_RATE)
        else:
            lead = [0] * bool(table.frames[0])
            times_s = np.interp(numbers, [*lead, *table.frames], [*lead, *table.times_s])
        return timeline_without_packets(times_s - times_s[0], 1, 1)

    def _read(self, times_s: np.ndarray) -> Iterator[np.ndarray]:
        raise UserError(
            f"{self.video} is a table of measurements, so it has no pictures. Keep only streams "
            "with `crop: none` and the table encoder, or supply the videos."
        )
