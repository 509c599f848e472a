"""Hashing and decoding a dataset's videos, each content once."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from engagement.datasets.index import VideoCheck
from engagement.runtime.cache import Cache
from engagement.runtime.environment import worker_count
from engagement.runtime.executor import map_unordered
from engagement.runtime.files import hash_file
from engagement.runtime.jobs import Job
from engagement.runtime.progress import show_progress
from engagement.storage.incremental import fill_cache, read_filled
from engagement.storage.store import Clip, write_store
from engagement.video.decoding.errors import VideoError
from engagement.video.records import record_check


def check_videos(videos: list[Path], output: Path | None = None) -> list[VideoCheck]:
    """Check each video. Results stored in `output` spare a teammate the same work."""
    hashes = {}
    with ThreadPoolExecutor(worker_count()) as pool, show_progress("hash", len(videos)) as advance:
        for video, sha256 in map_unordered(pool, hash_file, videos):
            hashes[video] = sha256
            advance()
    jobs = [Job.of(record_check, video.absolute(), hashes[video]) for video in videos]
    cache = Cache("checks")
    failures = fill_cache(cache, jobs, "index", output=output, tolerate=(VideoError,))
    if output:
        keys = {Clip(job.sha256): job.key for job in jobs if job.key not in failures}
        write_store(output, keys, lambda key: read_filled(cache, key), {})

    def check(job: Job) -> VideoCheck:
        if isinstance(failure := failures.get(job.key), VideoError):
            return VideoCheck(job.sha256, 0.0, failure.cause)
        record = read_filled(cache, job.key)
        note = record["note"].tobytes().rstrip(b"\0").decode()
        return VideoCheck(job.sha256, float(record["span_s"]), "", note)

    return [check(job) for job in jobs]
