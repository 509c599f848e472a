"""The HDF5 files that `extract` writes: their names and their format."""

import io
import os
from pathlib import Path

import h5py
import numpy as np

from engagement.inference.outputs import candidate_files, video_mark
from engagement.runtime.cache import Arrays
from engagement.runtime.files import write_atomically
from engagement.runtime.jobs import Job

FORMAT_VERSION = 1


class FileNames:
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


def write_extracted(file: Path, job: Job, arrays: Arrays) -> None:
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
