"""Decoding the frames that are asked for, and as few others as possible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, takewhile
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.packet import Packet
from av.video.frame import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter
from av.video.stream import VideoStream

from engagement.video.decoding.display import stand_in_matrix
from engagement.video.decoding.errors import VideoError, damaged
from engagement.video.decoding.limits import check_size
from engagement.video.decoding.opening import open_video
from engagement.video.decoding.packets import demux
from engagement.video.decoding.runs import PacketRun, plan_runs, whole_run
from engagement.video.decoding.timeline import Timeline, probe

# Across a shorter gap, reading packets without decoding them is as cheap as a seek.
_SEEK_GAP_PACKETS = 100
# Brightness is read at a grid with this many points a side.
_BRIGHTNESS_POINTS = 32


@dataclass(frozen=True)
class VideoFacts:
    frames: int
    span_s: float
    """The last frame's time."""
    width: int
    height: int
    note: str = ""
    """As in `Timeline`."""
    brightness: bytes = field(default=b"", compare=False, repr=False)
    """Each frame's mean luma, from 0 for black to 255 for white."""


def read_frames(
    path: Path, times_s: Sequence[float] | np.ndarray, *, timeline: Timeline | None = None
) -> Iterator[np.ndarray]:
    """Lazily, the frame on screen at each of the non-decreasing times, as a player shows it.

    Each is uint8 (height, width, 3), RGB and C-contiguous. Consecutive times that fall on one frame
    give the same array object, so copy it before drawing on it. `timeline` saves a probe.
    """
    times_s = np.asarray(times_s, np.float64)
    if times_s.ndim != 1 or not np.isfinite(times_s).all() or (np.diff(times_s) < 0).any():
        raise ValueError(f"times_s must be a finite, non-decreasing sequence, not {times_s}")
    timeline = timeline or probe(path)
    numbers, repeats = np.unique(timeline.frames_at(times_s), return_counts=True)
    reformatter = VideoReformatter()
    for frame, count in zip(_chosen_frames(path, timeline, numbers), repeats, strict=True):
        yield from [_show(path, timeline, frame, reformatter)] * count


def verify(path: Path) -> VideoFacts:
    """Decode every frame, and raise `VideoError` for whatever could stop `read_frames`."""
    timeline = probe(path)
    frames, brightness = len(timeline.times_s), bytearray()
    with open_video(path) as (container, stream):
        # Deblocking changes pixels, but hardly their mean, and never parsing.
        stream.codec_context.options["skip_loop_filter"] = "all"
        run = whole_run(timeline, np.arange(frames))
        packets = islice(demux(container, stream), run.start, None)
        decoded = _decode(path, stream, packets, timeline, run)
        # Frames of one kind convert alike, and converting them all would be slow.
        for _, alike in groupby(_pick(path, stream, decoded, timeline, run), _kind):
            first, shrinker = next(alike), VideoReformatter()
            _show(path, timeline, first, VideoReformatter())
            brightness.extend(_brightness(frame, shrinker) for frame in chain([first], alike))
    display, span_s = timeline.display, float(timeline.times_s[-1])
    return VideoFacts(
        frames, span_s, display.width, display.height, timeline.note, bytes(brightness)
    )


def _brightness(frame: VideoFrame, shrinker: VideoReformatter) -> int:
    """The scaler reads only the grid's rows of luma, in any depth and range."""
    side, matrix = _BRIGHTNESS_POINTS, stand_in_matrix(frame)
    grey = shrinker.reformat(
        frame,
        side,
        side,
        "gray",
        matrix,
        matrix,
        "POINT",
        dst_color_range=ColorRange.JPEG,
        threads=1,
    )
    return round(grey.to_ndarray().mean())


def _kind(frame: VideoFrame) -> tuple[object, ...]:
    colours = frame.format.name, frame.colorspace, frame.color_range
    return frame.width, frame.height, frame.interlaced_frame, colours


def _show(
    path: Path, timeline: Timeline, frame: VideoFrame, reformatter: VideoReformatter
) -> np.ndarray:
    try:
        return timeline.display.show(frame, reformatter)
    except av.FFmpegError as error:
        cause = f"has {frame.format.name} frames that FFmpeg cannot convert to RGB"
        raise VideoError(path, f"{cause}; re-encode it as H.264") from error


def _chosen_frames(path: Path, timeline: Timeline, numbers: np.ndarray) -> Iterator[VideoFrame]:
    if not len(numbers):
        return
    done = 0
    try:
        for frame in _decode_runs(path, timeline, plan_runs(timeline, numbers), skip=True):
            yield frame
            done += 1
    except VideoError:
        # Some files flag keyframes at which decoding cannot start, or misplace a seek. Decoding
        # as `verify` does reads those, and fails again on real damage.
        yield from _decode_runs(path, timeline, [whole_run(timeline, numbers[done:])], skip=False)


def _decode_runs(
    path: Path, timeline: Timeline, runs: list[PacketRun], *, skip: bool
) -> Iterator[VideoFrame]:
    with open_video(path) as (container, stream):
        packets, position = demux(container, stream), 0
        # Only in H.264 is a picture marked "non-reference" never referred to.
        skip &= stream.codec_context.name == "h264" and _frame_per_packet(stream, timeline)
        for run in runs:
            if run.jumps and run.start - position > _SEEK_GAP_PACKETS:
                packets = _seek(path, container, stream, timeline.packets[run.start])
                position = run.start
            needed = islice(packets, run.start - position, run.stop - position)
            decoded = _decode(path, stream, needed, timeline, run, skip=skip)
            yield from _pick(path, stream, decoded, timeline, run)
            for _ in needed:  # The run's last frame may have come before its last packet.
                pass
            position = run.stop
            stream.codec_context.flush_buffers()


def _seek(
    path: Path, container: InputContainer, stream: VideoStream, keyframe: np.void
) -> Iterator[Packet]:
    """The packets from `keyframe` on. Seeks are approximate, so it is looked for after one."""
    position, tick = int(keyframe["position"]), int(keyframe["seek_tick"])
    for lead_s in (0, 1):  # Containers that index by decoding time overshoot the first try.
        container.seek(tick - round(lead_s / (stream.time_base or 1)), stream=stream)
        packets = demux(container, stream)
        for packet in takewhile(lambda packet: (packet.pos or 0) <= position, packets):
            # Neither alone is unique: ASF frames share positions, and timestamps may repeat.
            if packet.pos == position and tick in (packet.pts, packet.dts) and packet.is_keyframe:
                return chain([packet], packets)
    raise damaged(path, "a seek misses its keyframe")


def _frame_per_packet(stream: VideoStream, timeline: Timeline) -> bool:
    """False where a healthy packet may give no frame: a second field, MPEG-4's "repeat"."""
    decoder = stream.codec_context
    progressive = decoder.field_order <= 1  # FFmpeg's "unknown" or "progressive".
    return decoder.name in ("h264", "hevc") and progressive and not timeline.stamped_in_file_order


def _decode(
    path: Path,
    stream: VideoStream,
    packets: Iterator[Packet],
    timeline: Timeline,
    run: PacketRun,
    *,
    skip: bool = False,
) -> Iterator[tuple[int, VideoFrame]]:
    """The run's frames, with their increasing numbers. `skip` drops unwanted non-references."""
    decoder = stream.codec_context
    labels = timeline.packet_frames[run.start : run.stop].tolist()
    wanted = set(run.numbers.tolist())
    # Frames that are shown before the starting keyframe lack their references.
    first = max(labels[0], 0)
    previous = first - 1
    for label, packet in chain(zip(labels, packets, strict=False), [(-1, None)]):
        if packet is not None:
            packet.pts = label  # It comes back on the frame; real timestamps may repeat.
        if skip:
            decoder.skip_frame = "DEFAULT" if label in wanted else "NONREF"
        for frame in decoder.decode(packet):
            if timeline.stamped_in_file_order:
                number = max(previous + 1, label - decoder.reorder_depth)
            else:
                number = previous + 1 if frame.pts is None else frame.pts
            if number < first:
                continue
            if frame.is_corrupt or (run.jumps and previous < first and not frame.key_frame):
                raise damaged(path, f"frame {number} does not decode")
            if number <= previous:
                raise damaged(path, f"frame {number} is out of order")
            check_size(path, frame.width, frame.height)
            previous = number
            yield number, frame


def _pick(
    path: Path,
    stream: VideoStream,
    decoded: Iterator[tuple[int, VideoFrame]],
    timeline: Timeline,
    run: PacketRun,
) -> Iterator[VideoFrame]:
    """A frame for each of the run's numbers. Where a packet gives none, the last stays up."""
    must_match = _frame_per_packet(stream, timeline)
    on_screen, (number, frame) = None, (-1, None)
    for wanted in run.numbers.tolist():
        while number < wanted:
            on_screen = frame
            number, frame = next(decoded, (len(timeline.times_s), None))
        if number == wanted and frame is not None:
            yield frame
        elif on_screen is None or must_match:
            raise damaged(path, f"frame {wanted} does not decode")
        else:
            yield on_screen
