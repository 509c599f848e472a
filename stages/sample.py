"""Pick a stream's frames, evenly spaced in time."""

from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.runtime.cache import Cache
from engagement.runtime.jobs import Job
from engagement.runtime.settings import capped
from engagement.storage.incremental import update_store
from engagement.storage.store import Clip
from engagement.storage.videos import locate_videos
from engagement.video.records import record_times


def main(stream: str) -> None:
    preset = read_param("preset", str)
    frames = read_param(f"streams.{stream}.frames", int)
    frames = capped(frames, read_param(f"presets.{preset}.frames", int | None))
    jobs = {
        Clip(clip_id): Job.of(record_times, *video, frames=frames)
        for clip_id, video in locate_videos().items()
    }
    folder, label = paths.SAMPLES / stream, f"sample@{stream}"
    update_store(folder, Cache("samples"), jobs, label, {"frames": frames}, threads=True)


if __name__ == "__main__":
    run_stage(main, fetch_weights=True)
