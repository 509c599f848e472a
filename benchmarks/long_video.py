"""Time and peak memory of sampling an hour of 720p video, beside decoding all of it.

Usage: python benchmarks/long_video.py
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import av
import cv2
import numpy as np

from engagement.video.sampling import sample_frames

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


def repeat_segment(segment: Path, path: Path) -> None:
    with av.open(segment) as reader, av.open(path, "w") as writer:
        source = reader.streams.video[0]
        stream = writer.add_stream_from_template(source)
        packets = [packet for packet in reader.demux(source) if packet.size]
        length = sum(packet.duration for packet in packets)
        for repeat in range(SEGMENTS):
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


def measure_sampling(path: Path) -> tuple[float, int]:
    """CPU seconds, and the whole process's peak resident bytes."""
    start = time.process_time()
    sample_frames(path, SAMPLES)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start, peak * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    # Each job has a fresh process, so that the encoder's memory is not counted.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        segment, hour = Path(folder, "segment.mp4"), Path(folder, "hour.mp4")
        pool.submit(write_segment, segment).result()
        pool.submit(repeat_segment, segment, hour).result()
        full_s = float(np.median([time_plain_decode_s(segment) for _ in range(3)])) * SEGMENTS
        sampling_s, peak_bytes = pool.submit(measure_sampling, hour).result()
        print(f"file: {SEGMENTS * SEGMENT_FRAMES} frames, {hour.stat().st_size / 1e6:.0f} MB")
    print(f"full decode, estimated from one segment: {full_s:.0f} CPU s")
    print(f"{SAMPLES} samples: {sampling_s:.1f} CPU s, {sampling_s / full_s:.1%} of a full decode")
    print(f"peak memory: {peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
