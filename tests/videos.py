"""Tiny videos for tests, including ones whose frames show their own number."""

from fractions import Fraction
from itertools import chain, count
from pathlib import Path

import av
import numpy as np

_BITS = 12
_CODEC_BY_SUFFIX = {".avi": "mpeg4", ".webm": "libvpx"}


def numbered_frame(number, width=96, height=64):
    """uint8 (height, width, 3): `number` in binary, as black and white vertical stripes."""
    stripes = (number >> (np.arange(width) * _BITS // width)) & 1
    return np.tile((stripes * 255).astype(np.uint8)[:, None], (height, 1, 3))


def frame_number(frame):
    """The number that a `numbered_frame` shows, at any size."""
    height, width = frame.shape[:2]
    centres = ((np.arange(_BITS) + 0.5) * width / _BITS).astype(int)
    return int(((frame[height // 2, centres, 1] > 127) << np.arange(_BITS)).sum())


def write_video(
    path,
    frames,
    *,
    fps=30,
    times_ms=None,
    codec=None,
    pix_fmt="yuv420p",
    options=None,
    container_format=None,
    container_options=None,
    configure=None,
):
    """Encode RGB arrays or `av.VideoFrame`s and return the path. The suffix picks the codec.

    `times_ms` gives each frame its own time. `configure(stream)` runs before the first frame.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = (
        av.VideoFrame.from_ndarray(np.ascontiguousarray(f), "rgb24")
        if isinstance(f, np.ndarray)
        else f
        for f in frames
    )
    first = next(frames)
    codec = codec or _CODEC_BY_SUFFIX.get(path.suffix, "libx264")
    with av.open(f"file:{path}", "w", container_format, container_options) as container:
        stream = container.add_stream(codec, fps, options=options)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = first.width, first.height, pix_fmt
        encoder.thread_count = 1
        time_base = 1 / Fraction(fps) if times_ms is None else Fraction(1, 1000)
        encoder.time_base = time_base
        if configure:
            configure(stream)
        stamps = count() if times_ms is None else times_ms
        for frame, pts in zip(chain([first], frames), stamps, strict=False):
            frame.pts, frame.time_base = int(pts), time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_numbered_video(path, frames=30, *, first=0, width=96, height=64, **settings):
    """A video whose frames show `first`, `first + 1` and so on. `settings` as for `write_video`."""
    pictures = (numbered_frame(first + n, width, height) for n in range(frames))
    return write_video(path, pictures, **settings)


def remux(source, target, edit=lambda packets: packets, title=None, **open_arguments):
    """Copy the video's packets into `target`, through `edit(list of packets) -> packets`."""
    with av.open(source) as reader, av.open(target, "w", **open_arguments) as writer:
        writer.metadata.update({"title": title} if title else {})
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in edit([packet for packet in reader.demux(video=0) if packet.size]):
            packet.stream = stream
            writer.mux(packet)
    return target


def join(target, parts, fps=30):
    """One video of the parts' packets, as a recorder writes when its source changes."""
    with av.open(parts[0]) as first, av.open(target, "w") as writer:
        stream = writer.add_stream_from_template(first.streams.video[0], opaque=True)
        start = 0
        for part in parts:
            with av.open(part) as reader:
                packets = [packet for packet in reader.demux(video=0) if packet.size]
                shift = round(start / (fps * packets[0].time_base)) - packets[0].pts
                for packet in packets:
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    writer.mux(packet)
            start += len(packets)
    return target


def mux_silence(container, stream, seconds):
    """Fill a mono 8 kHz audio stream of an output container."""
    samples = np.zeros((1, round(8000 * seconds)), np.float32)
    frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    container.mux(stream.encode(frame) + stream.encode(None))


def write_audio(path, codec="aac"):
    """A file with half a second of sound and no picture."""
    with av.open(path, "w") as container:
        mux_silence(container, container.add_stream(codec, 8000, layout="mono"), 0.5)
    return path


def truncate(path, share=0.5):
    """Keep only the first `share` of the file's bytes."""
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path
