"""A table of a video stream's packets, read without decoding them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from av.container import InputContainer
from av.packet import Packet
from av.video.stream import VideoStream

from engagement.video.decoding.errors import TRUNCATED, VideoError, damaged
from engagement.video.decoding.limits import check_duration
from engagement.video.decoding.sizes import size_mark

# FFmpeg fills in display times for these by guessing, so decoding times are used instead.
_FORMATS_WITHOUT_DISPLAY_TIMES = ("avi", "asf", "mpeg")

PACKET_ROW = np.dtype(
    [
        ("tick", np.int64),  # When it is shown, in the stream's time base.
        ("seek_tick", np.int64),  # The timestamp under which the container finds it.
        ("position", np.int64),  # In bytes.
        ("keyframe", np.bool_),
        ("shown", np.bool_),
        ("new_settings", np.bool_),  # It reconfigures the decoder, so it cannot be passed over.
        ("size_mark", np.uint32),  # See `size_mark`. It is 0 between keyframes.
        ("corrupt", np.bool_),
    ]
)


def demux(container: InputContainer, stream: VideoStream) -> Iterator[Packet]:
    """The stream's packets from the current position, less empty ones, which would end decoding."""
    for packet in container.demux(stream):
        if packet.size:
            yield packet
        elif packet.dts is None and packet.pos is None:
            return  # PyAV's end marker. Past it, PyAV fails if a stream appeared midway.


def read_packet_table(
    path: Path, container: InputContainer, stream: VideoStream, *, breaks_off: bool
) -> np.ndarray:
    """One `PACKET_ROW` per packet, in file order. Raises if the container promised more.

    Of a recording that `breaks_off`, the whole packets are kept.
    """
    indexed = sum(entry.size > 0 for entry in stream.index_entries)
    table = np.fromiter(_rows(path, container, stream), PACKET_ROW)
    ends_inside_frame = table["corrupt"][-1:].any()
    if breaks_off:
        # MPEG-TS states no frame's length, so its last one cannot be trusted.
        table = table[:-1] if ends_inside_frame or container.format.name == "mpegts" else table
    elif ends_inside_frame:
        raise VideoError(path, TRUNCATED)
    elif len(table) < indexed:
        raise damaged(path, f"it holds {len(table)} of the {indexed} frames in its index")
    if not table["shown"].any():
        raise VideoError(path, "has no frames; record or copy it again")
    # A recording that was cut mid-stream is shown from its first keyframe.
    first = first_keyframe(table)
    table["keyframe"][first] = True
    table["shown"][:first] = False
    if table["shown"][first]:
        table["shown"] &= table["tick"] >= table["tick"][first]
    if not table["shown"].any():
        raise damaged(path, "no frame follows a keyframe")
    return table


def _rows(path: Path, container: InputContainer, stream: VideoStream) -> Iterator[tuple]:
    tick_s = float(stream.time_base or 0)
    codec = stream.codec_context.codec
    codec_name = codec.canonical_name
    is_vp8 = codec_name == "vp8"
    guessed = container.format.name in _FORMATS_WITHOUT_DISPLAY_TIMES
    first_tick = latest_tick = None
    offset = 0
    for packet in demux(container, stream):
        stamps = [t for t in (packet.dts if guessed else packet.pts, packet.dts) if t is not None]
        next_tick = 0 if latest_tick is None else latest_tick + (packet.duration or 1)
        tick = stamps[0] + offset if stamps else next_tick
        keyframe = packet.is_keyframe
        # Edit lists hide packets, and VP8 has reference pictures that are never displayed.
        shown = not packet.is_discard and not (is_vp8 and not memoryview(packet)[0] & 0x10)
        if shown:
            if first_tick is None or latest_tick is None:
                first_tick = latest_tick = tick
            elif tick < latest_tick and keyframe:  # The clock restarts where files were joined.
                offset += next_tick - tick
                tick = next_tick
            elif tick < latest_tick and (guessed or not codec.reorder):
                tick = latest_tick
            latest_tick = max(latest_tick, tick)
            check_duration(path, (latest_tick - first_tick) * tick_s)
        new_settings = keyframe and packet.has_sidedata("new_extradata")
        mark = size_mark(packet, codec_name) if keyframe else 0
        seek_tick, position = stamps[0] if stamps else 0, packet.pos or 0
        yield tick, seek_tick, position, keyframe, shown, new_settings, mark, packet.is_corrupt


def first_keyframe(table: np.ndarray) -> int:
    return int(table["keyframe"].argmax())


def last_packet_end_s(container: InputContainer) -> float:
    """The time at which the longest stream, sound included, runs out."""
    ends_s = (
        float((packet.pts + (packet.duration or 0)) * packet.time_base)
        for packet in container.demux()
        if packet.pts is not None
    )
    return max(ends_s, default=0)
