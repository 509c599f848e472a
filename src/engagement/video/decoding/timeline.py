"""Which frames a video shows, and when."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.frame import VideoFrame

from engagement.video.decoding.display import Display, stand_in_matrix
from engagement.video.decoding.errors import STILL_PICTURE, VideoError, damaged
from engagement.video.decoding.header import check_header
from engagement.video.decoding.limits import check_size
from engagement.video.decoding.opening import open_video, stated_duration_s
from engagement.video.decoding.packets import (
    demux,
    first_keyframe,
    last_packet_end_s,
    read_packet_table,
)

# Far above float64's rounding over many hours, and far below any container's tick.
_ROUNDING_S = 1e-9
_BREAKS_OFF = (
    "breaks off, as after a crash, so it is read up to its last whole frame; "
    "if the original is longer, copy it again"
)
_APPROXIMATE_COLOURS = "has a colour matrix that FFmpeg lacks, so its colours are approximate"


@dataclass(frozen=True, eq=False)
class Timeline:
    """Frames are numbered from 0 in display order, packets from 0 in file order."""

    times_s: np.ndarray
    """float64 (frames,), non-decreasing from 0. Browser recordings repeat timestamps."""
    frame_packets: np.ndarray
    """int64 (frames,): the packet that carries each frame's timestamp."""
    packets: np.ndarray
    """A `PACKET_ROW` per packet."""
    stamped_in_file_order: bool
    """The codec may reorder frames and the timestamps do not say how, as in AVI."""
    display: Display
    note: str = ""
    """What the user should know, if anything. It continues a sentence after the file's name."""

    @cached_property
    def packet_frames(self) -> np.ndarray:
        """int64 (packets,): each packet's frame, or -1 if it is not shown."""
        numbers = np.full(len(self.packets), -1)
        numbers[self.frame_packets] = np.arange(len(self.frame_packets))
        return numbers

    def frames_at(self, times_s: np.ndarray) -> np.ndarray:
        """The number of the frame on screen at each time; the nearest end's outside the video."""
        return np.searchsorted(self.times_s[1:], times_s + _ROUNDING_S, side="right")


def probe(path: Path) -> Timeline:
    """Read every packet and decode only the first frame of each size. Raises `VideoError`."""
    breaks_off = check_header(path) is not None
    with open_video(path) as (container, stream):
        # With no index to compare with, these readers stop silently at bytes they cannot parse.
        name = container.format.name
        may_stop_early = "matroska" in name or (name == "avi" and len(stream.index_entries) <= 1)
        end_s = stated_duration_s(container, stream) if may_stop_early else 0
        packets = read_packet_table(path, container, stream, breaks_off=breaks_off)
        tick_s = _fraction(stream.time_base)
        may_reorder = stream.codec_context.has_b_frames
        pixel_aspect = _fraction(stream.sample_aspect_ratio)
    shown = np.flatnonzero(packets["shown"])
    if name == "gif" and len(shown) == 1:
        raise VideoError(path, STILL_PICTURE)
    frame_packets = shown[np.argsort(packets["tick"][shown], kind="stable")]
    ticks = packets["tick"][frame_packets]
    times_s = (ticks - ticks[0]).astype(np.float64) * tick_s.numerator / tick_s.denominator
    # The last frame may stay on screen for as long as any other did.
    _check_end(path, times_s[-1], end_s - 1 - np.diff(times_s).max(initial=0))
    frames = chain([_first_frame(path, packets)], _frames_of_other_sizes(path, packets))
    largest = max(frames, key=lambda frame: frame.width * frame.height)
    display = Display.of(largest, pixel_aspect)
    check_size(path, display.width, display.height)
    notes = {_BREAKS_OFF: breaks_off, _APPROXIMATE_COLOURS: stand_in_matrix(largest)}
    return Timeline(
        times_s=times_s,
        frame_packets=frame_packets,
        packets=packets,
        stamped_in_file_order=may_reorder and np.array_equal(frame_packets, shown),
        display=display,
        note="; it also ".join(note for note, applies in notes.items() if applies),
    )


def _fraction(stated: av.AVRational) -> Fraction:
    """1 if the file states none."""
    return Fraction(stated.numerator, stated.denominator) if stated else Fraction(1)


def _check_end(path: Path, span_s: float, least_end_s: float) -> None:
    if span_s < least_end_s:  # Rarely, so the other streams are read only then.
        with open_video(path) as (container, _):
            if (end_s := last_packet_end_s(container)) < least_end_s:
                raise damaged(path, f"it stops early, at {end_s:.1f} s")


def _first_frame(path: Path, packets: np.ndarray) -> VideoFrame:
    with open_video(path) as (container, stream):
        usable = islice(demux(container, stream), first_keyframe(packets), len(packets))
        for packet in chain(usable, [None]):
            for frame in stream.decode(packet):
                return frame
    raise damaged(path, "no frame decodes")


def _frames_of_other_sizes(path: Path, packets: np.ndarray) -> Iterator[VideoFrame]:
    """A keyframe for each size that the video may change to. Most videos have none."""
    marks = packets["size_mark"]
    stating = np.flatnonzero(
        packets["shown"] & ~np.isin(marks, (0, marks[first_keyframe(packets)]))
    )
    if not len(stating):
        return
    wanted = set(stating[np.unique(marks[stating], return_index=True)[1]].tolist())
    with open_video(path) as (container, stream):
        for number, packet in enumerate(islice(demux(container, stream), max(wanted) + 1)):
            if number in wanted:
                # A keyframe may not decode on its own. Finding damage is left to `verify`.
                with suppress(av.FFmpegError):
                    yield from stream.decode(packet) + stream.decode(None)
                stream.codec_context.flush_buffers()
