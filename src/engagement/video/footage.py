"""A video, a folder of frames or a still, open for reading frames by time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from engagement.video.decoding.display import Display
from engagement.video.decoding.frames import VideoFacts, read_frames, verify
from engagement.video.decoding.packets import PACKET_ROW
from engagement.video.decoding.timeline import Timeline, probe
from engagement.video.memory import remembered
from engagement.video.pictures import PICTURE_SUFFIXES, list_frames, read_pictures

USUAL_FRAME_RATE = 30.0
# People and annotation tools round a frame's time to the millisecond.
_ROUNDING_S = 0.001
# Screen recorders write no frames while nothing moves.
_LONG_FRAME_S = 0.5
_LUMA_OF_RGB = 0.299, 0.587, 0.114

# An hour's timeline takes about 6 MB, and a recording's windows are worked on in turn.
_probe_recording = remembered(probe, files=4)


@dataclass
class Footage:
    """Times are seconds from the first frame, which is that of the interval if there is one."""

    video: Path
    held: dict[int, np.ndarray] = field(default_factory=dict)
    """Frames that are decoded already, by number. If there are any, no others may be asked for."""
    known_timeline: Timeline | None = None
    """That of the whole recording."""
    interval_s: tuple[float, float] | None = None
    """The start, and the exclusive end, of the part of the recording that is shown."""
    frame_rate: float | None = None
    """Frames a second, for a source that has no times of its own."""
    tables: dict[str, Path] = field(default_factory=dict)
    """The files in which other toolkits describe the recording's face, by toolkit."""
    region: tuple[int, ...] | None = None
    """The left, top, right and bottom of the part of each frame that is shown."""

    @property
    def whole(self) -> Timeline:
        """The recording's timeline, whatever the interval."""
        self.known_timeline = self.known_timeline or self._probe()
        return self.known_timeline

    @property
    def timeline(self) -> Timeline:
        whole = self.whole
        if self.region:
            left, top, right, bottom = self.region
            whole = replace(
                whole, display=replace(whole.display, width=right - left, height=bottom - top)
            )
        if not self.interval_s:
            return whole
        shown, origin_s = self._shown(*self.interval_s)
        times_s = np.maximum(whole.times_s[shown] - origin_s, 0)
        return replace(whole, times_s=times_s, frame_packets=whole.frame_packets[shown])

    def within(self, box: np.ndarray) -> Footage:
        """Only the part of the frames in an int box (4,). A box of zeros stands for all of them."""
        return (
            replace(self, region=tuple(box.tolist()), known_timeline=self.whole)
            if box.any()
            else self
        )

    def whole_times_s(self, times_s: np.ndarray) -> np.ndarray:
        """The recording's own timestamp for the frame on screen at each time."""
        first = self._shown(*self.interval_s)[0].start if self.interval_s else 0
        return self.whole.times_s[first + self.timeline.frames_at(np.asarray(times_s))]

    def frames(self, times_s: np.ndarray) -> Iterator[np.ndarray]:
        """As `read_frames`."""
        frames = self._whole_frames(times_s)
        return _cropped(frames, self.region) if self.region else frames

    def holding(self, blocks_s: list[np.ndarray]) -> Iterator[Footage]:
        """For each block of times in turn, footage with its frames in memory. Decodes once."""
        blocks = [np.unique(self.timeline.frames_at(times_s)) for times_s in blocks_s]
        decoded = self._whole_frames(self.timeline.times_s[np.concatenate(blocks)])
        for numbers in blocks:
            yield replace(self, held=dict(zip(numbers, decoded, strict=False)))

    def verify(self) -> VideoFacts:
        """Read all of the recording, or raise `VideoError`."""
        if not self._has_pictures:
            return verify(self.video)
        times_s, display = self.whole.times_s, self.whole.display
        colours = (picture[::4, ::4].mean((0, 1)) for picture in self._read(times_s))
        brightness = bytes(round(float(colour @ _LUMA_OF_RGB)) for colour in colours)
        span_s = float(times_s[-1])
        return VideoFacts(len(times_s), span_s, display.width, display.height, "", brightness)

    @property
    def _has_pictures(self) -> bool:
        return self.video.suffix.lower() in PICTURE_SUFFIXES or self.video.is_dir()

    def _whole_frames(self, times_s: np.ndarray) -> Iterator[np.ndarray]:
        if self.held:
            return (self.held[number] for number in self.timeline.frames_at(times_s))
        return self._read(self.whole_times_s(times_s) if self.interval_s else times_s)

    def _probe(self) -> Timeline:
        if not self._has_pictures:
            return _probe_recording(self.video) if self.interval_s else probe(self.video)
        count = len(list_frames(self.video)) if self.video.is_dir() else 1
        height, width, _ = next(read_pictures(self.video, np.array([0]), None)).shape
        times_s = np.arange(count) / (self.frame_rate or USUAL_FRAME_RATE)
        return timeline_without_packets(times_s, width, height)

    def _read(self, times_s: np.ndarray) -> Iterator[np.ndarray]:
        if not self._has_pictures:
            return read_frames(self.video, times_s, timeline=self.whole)
        size_px = self.whole.display.width, self.whole.display.height
        return read_pictures(self.video, self.whole.frames_at(np.asarray(times_s)), size_px)

    def _shown(self, start_s: float, end_s: float) -> tuple[slice, float]:
        """The frames that begin in the interval, and the recording's time that becomes 0."""
        times_s = self.whole.times_s
        first, stop = np.searchsorted(times_s, [start_s - _ROUNDING_S, end_s - _ROUNDING_S])
        if first == stop or times_s[first] - start_s > _LONG_FRAME_S:
            first = max(first - 1, 0)  # The frame that is on screen already counts as well.
            return slice(first, max(stop, first + 1)), start_s
        return slice(first, stop), times_s[first]


def _cropped(frames: Iterator[np.ndarray], region: tuple[int, ...]) -> Iterator[np.ndarray]:
    """A repeated frame still gives the same object."""
    (left, top, right, bottom), previous = region, None
    for frame in frames:
        if frame is not previous:
            previous, part = frame, np.ascontiguousarray(frame[top:bottom, left:right])
        yield part


def timeline_without_packets(times_s: np.ndarray, width: int, height: int) -> Timeline:
    """For frames that come from no video."""
    display = Display(width, height, Fraction(1), transpose=False, flip_x=False, flip_y=False)
    return Timeline(times_s, np.arange(len(times_s)), np.empty(0, PACKET_ROW), False, display)
