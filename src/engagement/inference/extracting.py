"""Features for any videos, one HDF5 file each."""

import io
import os
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np

from engagement.inference.configuration import find_params
from engagement.inference.inputs import Paths, list_videos
from engagement.inference.outputs import candidate_files, prepare_folder, video_mark
from engagement.inference.streams import Stream, feature_streams
from engagement.runtime.cache import Arrays
from engagement.runtime.errors import UserError
from engagement.runtime.executor import open_executor
from engagement.runtime.files import hash_file, make_private_folder, write_atomically
from engagement.runtime.jobs import Job, run_jobs
from engagement.video.decoding.errors import VideoError
from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import probe
from engagement.video.sampling import sample_times

FORMAT_VERSION = 1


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
    outcome, files = Extraction(), _Files(folder)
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
                _write(file, job, result)
                outcome.computed[video] = file
    return outcome


def record_streams(video: Path, streams: dict[str, Stream]) -> Arrays:
    """Each stream's features, with its frame times and boxes in groups beside them."""
    timeline = probe(video)
    arrays = {}
    for name, stream in streams.items():
        times_s = arrays[f"times_s/{name}"] = sample_times(timeline, stream.frames)
        # Decoding again costs less than holding a large video's frames.
        track = stream.track(read_frames(video, times_s, timeline=timeline))
        arrays[name] = stream.values(read_frames(video, times_s, timeline=timeline), track)
        if track:
            arrays |= {f"boxes/{name}": track.boxes, f"found/{name}": track.found}
    return arrays


class _Files:
    """Names the output files. A file belongs to one video, in this run and in later ones."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._taken: set[str] = set()

    def choose(self, job: Job) -> tuple[Path, bool]:
        """The video's file, and whether it already holds this job's result."""
        mark = video_mark(job.video)
        for file in candidate_files(self._folder, job.video.stem, ".h5"):
            stored = _attributes(file) if file.exists() else {"video_mark": mark}
            is_finished = stored.get("key") == job.key
            is_own = is_finished or stored.get("video_mark") == mark
            if is_own and file.name.casefold() not in self._taken:  # some systems ignore case
                break
        self._taken.add(file.name.casefold())
        return file, is_finished


def _attributes(file: Path) -> dict[str, object]:
    """Empty for a file that this program did not write, which is then left alone."""
    try:
        with h5py.File(file, "r", locking=False) as stored:
            return dict(stored.attrs)
    except OSError:
        return {}


def _write(file: Path, job: Job, arrays: Arrays) -> None:
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as stored:
        stored.attrs.update(
            format_version=FORMAT_VERSION,
            video=np.bytes_(os.fsencode(job.video)),
            video_mark=video_mark(job.video),
            video_sha256=job.sha256,
            key=job.key,
        )
        for name, array in arrays.items():
            stored[name] = array
        for name, stream in job.arguments["streams"].items():
            stored[name].attrs["settings"] = stream.model_dump_json()
    write_atomically(file, buffer.getvalue())
