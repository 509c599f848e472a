"""Follow one face through each clip's sampled frames."""

from engagement.faces.records import record_track
from engagement.faces.settings import DETECTOR_SETTINGS
from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.runtime.cache import Cache
from engagement.runtime.environment import devices
from engagement.runtime.jobs import Job
from engagement.storage.incremental import update_store
from engagement.storage.store import Clip, ClipStore
from engagement.storage.videos import locate_videos


def main(stream: str) -> None:
    crop = read_param(f"streams.{stream}.crop", str)
    jobs, settings = {}, None
    if crop != "none":
        detector = read_param(f"faces.{crop}", DETECTOR_SETTINGS[crop])
        settings = detector.model_dump()
        samples = ClipStore.open(paths.SAMPLES / stream)
        jobs = {
            Clip(clip_id): Job.of(record_track, *video, **samples[Clip(clip_id)], detector=detector)
            for clip_id, video in locate_videos().items()
        }
    # A process for each core would also mean a CUDA context for each.
    threads = crop != "mtcnn" or devices() != ["cpu"]
    folder, label = paths.FACES / stream, f"faces@{stream}"
    update_store(folder, Cache("faces"), jobs, label, {"detector": settings}, threads=threads)


if __name__ == "__main__":
    run_stage(main)
