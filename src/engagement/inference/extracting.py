"""Features for any videos, one HDF5 file each."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from engagement.inference.configuration import feature_streams, find_params
from engagement.inference.extracted import FileNames, write_extracted
from engagement.inference.inputs import Paths, list_videos
from engagement.inference.outputs import prepare_folder
from engagement.inference.streams import record_streams
from engagement.runtime.errors import UserError
from engagement.runtime.executor import open_executor
from engagement.runtime.files import hash_file, make_private_folder
from engagement.runtime.jobs import Job, run_jobs
from engagement.video.decoding.errors import VideoError


@dataclass
class Extraction:
    """The outcome for each video."""

    computed: dict[Path, Path] = field(default_factory=dict)
    skipped: dict[Path, Path] = field(default_factory=dict)
    failed: dict[Path, UserError] = field(default_factory=dict)


def extract(videos: Paths, out: str | Path, *, weights: str | Path | None = None) -> Extraction:
    """Write `out/<stem>.h5` for each video, with this project's feature streams or the paper's.

    A file that is up to date is skipped, and a video that cannot be read stops no other.
    """
    listed, folder = list_videos(videos), Path(out)
    streams = feature_streams(find_params(), Path(weights) if weights else None)
    if not streams:
        raise UserError(
            "params.yaml has no stream with a backbone, so there is nothing to extract."
        )
    prepare_folder(folder)
    make_private_folder(folder, "*.h5")
    outcome, files = Extraction(), FileNames(folder)
    pending: dict[Path, tuple[Path, Path]] = {}
    jobs = []
    for video in listed:
        try:
            job = Job.of(record_streams, video.absolute(), hash_file(video), streams=streams)
        except OSError as error:
            outcome.failed[video] = UserError(f"{video} cannot be read: {error.strerror}.")
            continue
        file, is_finished = files.choose(job)
        if is_finished:
            outcome.skipped[video] = file
        else:
            pending[job.video] = video, file
            jobs.append(job)
    with (
        open_executor(threads=True) as executor,
        closing(run_jobs(executor, jobs, "extract")) as results,
    ):
        for job, result in results:
            video, file = pending[job.video]
            if isinstance(result, VideoError):
                outcome.failed[video] = result
            elif isinstance(result, UserError):
                raise result
            else:
                write_extracted(file, job, result)
                outcome.computed[video] = file
    return outcome
