"""Hashing and decoding a dataset's videos, each content once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from engagement.datasets.clip import Clip
from engagement.datasets.sources.hashes import hash_content
from engagement.runtime.environment import worker_count
from engagement.runtime.executor import map_unordered
from engagement.runtime.progress import show_progress
from engagement.store.cache import Arrays, Cache, as_array, as_text
from engagement.store.fingerprints import Code
from engagement.store.jobs import Job, fill_cache
from engagement.store.shards import ClipName, write_store
from engagement.video.decoding.errors import VideoError
from engagement.video.footage import Footage


@dataclass(frozen=True)
class VideoCheck:
    """What opening a video showed."""

    sha256: str
    span_s: float  # the last frame's time
    problem: str  # "" when healthy, else a phrase such as "is truncated: ..."
    note: str = ""  # about a usable video, a phrase such as "breaks off, ..."
    pixels: int = 0  # in a frame, as displayed; 0 for a source without pictures
    brightness: bytes = b""  # as in `VideoFacts`


def check_videos(
    videos: list[Path], output: Path | None = None, earlier_shards: Callable[[], list[Path]] = list
) -> list[VideoCheck]:
    """Check each video. Results stored in `output` spare a teammate the same work."""
    hashes = {}
    with ThreadPoolExecutor(worker_count()) as pool, show_progress("hash", len(videos)) as advance:
        for video, sha256 in map_unordered(pool, partial(hash_content, keep=True), videos):
            hashes[video] = sha256
            advance()
    clips = [Clip(video=video.absolute(), sha256=hashes[video]) for video in videos]
    jobs = [checking_job(clip) for clip in clips]
    cache = Cache("checks")
    failures = fill_cache(
        cache, jobs, "index", earlier_shards=earlier_shards, tolerate=(VideoError,)
    )

    def check(job: Job) -> VideoCheck:
        if isinstance(failure := failures.get(job.key), VideoError):
            return VideoCheck(job.clip.sha256, 0.0, failure.cause)
        record = cache.read_filled(job.key)
        return VideoCheck(
            job.clip.sha256,
            float(record["span_s"]),
            problem="",
            note=as_text(record["note"]),
            pixels=int(record["area_px"]),
            brightness=record["brightness"][: record["pictures"]].tobytes(),
        )

    checks = [check(job) for job in jobs]
    if output:
        # A store's rows have one shape. A power of two seldom changes when a video is added.
        room = 2 ** max((len(own.brightness) for own in checks), default=0).bit_length()
        keys = {ClipName(job.clip.sha256): job.key for job in jobs if job.key not in failures}
        write_store(output, keys, lambda key: _padded(cache.read_filled(key), room))
    return checks


def _padded(record: Arrays, room: int) -> Arrays:
    brightness = record["brightness"][: record["pictures"]]
    return record | {"brightness": np.pad(brightness, (0, room - len(brightness)))}


def checking_job(clip: Clip) -> Job:
    return Job(_examine, Code.of("check"), clip)


def _examine(footage: Footage) -> Arrays:
    """Decode the whole video, so that no later stage meets a damaged one."""
    facts = footage.verify()
    return {
        "span_s": np.array(facts.span_s),
        "note": as_array(facts.note, 256),
        "area_px": np.array(facts.width * facts.height),
        "pictures": np.array(len(facts.brightness)),
        "brightness": np.frombuffer(facts.brightness, np.uint8),
    }
