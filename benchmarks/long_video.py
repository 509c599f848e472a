"""Time and peak memory of sampling an hour of 720p video, beside decoding all of it."""

import time
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.measuring import timed
from benchmarks.tables import print_table, spread

WIDTH, HEIGHT, FPS = 1280, 720, 30
SEGMENT_FRAMES = 250  # x264's default distance between keyframes.
SEGMENTS = 3600 * FPS // SEGMENT_FRAMES
SAMPLES = 60


def write_segment(path: Path) -> None:
    """One group of pictures of a drifting texture, in H.264 with B-frames."""
    blotches = np.random.default_rng(0).integers(0, 256, (45, 96, 3), np.uint8)
    texture = cv2.resize(blotches, (WIDTH + SEGMENT_FRAMES, HEIGHT), interpolation=cv2.INTER_CUBIC)
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "x264-params": "scenecut=0"}
        stream = container.add_stream("libx264", FPS, options, width=WIDTH, height=HEIGHT)
        for left in range(SEGMENT_FRAMES):
            picture = np.ascontiguousarray(texture[:, left : left + WIDTH])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))


def repeat_segment(segment: Path, path: Path, times: int) -> None:
    with av.open(segment) as reader, av.open(path, "w") as writer:
        source = reader.streams.video[0]
        stream = writer.add_stream_from_template(source)
        packets = [packet for packet in reader.demux(source) if packet.size]
        length = sum(packet.duration for packet in packets)
        for repeat in range(times):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts = packet.pts + repeat * length, packet.dts + repeat * length
                copy.time_base, copy.is_keyframe = source.time_base, packet.is_keyframe
                copy.stream = stream
                writer.mux(copy)


def time_plain_decode_s(path: Path) -> float:
    start = time.process_time()
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for _ in container.decode(video=0):
            pass
    return time.process_time() - start


def run(videos: Path, folder: Path, repeats: int) -> None:
    write_segment(segment := folder / "segment.mp4")
    repeat_segment(segment, hour := folder / "hour.mp4", SEGMENTS)
    full_s = float(np.median([time_plain_decode_s(segment) for _ in range(3)])) * SEGMENTS
    code = f"import sys, engagement; engagement.sample_frames(sys.argv[1], {SAMPLES})"
    timings = [timed("python", "-c", code, hour, cwd=folder) for _ in range(repeats)]
    seconds = [timing.seconds for timing in timings]
    row = {
        f"Sampling {SAMPLES} frames, s": spread(seconds),
        "Decoding every frame, s (from one segment)": f"{full_s:.0f}",
        "Ratio": f"{np.median(seconds) / full_s:.1%}",
        "Peak MB": round(max(timing.peak_mb for timing in timings)),
    }
    print_table("An hour of 720p", [row])
