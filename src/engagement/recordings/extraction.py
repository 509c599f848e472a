"""Features for any videos, one HDF5 file each."""

import io
import os
import warnings
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np

from engagement.datasets.clip import Clip
from engagement.recordings.attendance import warn_of_turn
from engagement.recordings.files import (
    candidate_files,
    prepare_folder,
    printable_path,
    video_mark,
    warn_of_note,
)
from engagement.runtime.environment import is_recomputing
from engagement.runtime.errors import UserError
from engagement.runtime.files import make_private_folder, write_atomically
from engagement.store.cache import Arrays, as_array
from engagement.store.fingerprints import Code
from engagement.store.jobs import Job, run_jobs
from engagement.store.shards import open_hdf5
from engagement.streams.people import choose_person, clip_looks_s
from engagement.streams.stream import Stream
from engagement.video.footage import Footage
from engagement.video.pictures import is_picture
from engagement.video.sampling import times_on_screen

FORMAT_VERSION = 1
# A hundred frames of 720p fit. Past this, a video is decoded again for each use.
MAX_HELD_BYTES = 300e6


@dataclass
class Extraction:
    """The outcome for each video."""

    computed: dict[Path, Path] = field(default_factory=dict)
    skipped: dict[Path, Path] = field(default_factory=dict)
    failed: dict[Path, UserError] = field(default_factory=dict)


def extract_streams(videos: list[Path], folder: Path, streams: dict[str, Stream]) -> Extraction:
    prepare_folder(folder)
    make_private_folder(folder, "*.h5")
    code, outcome = Code.of("extract", *streams.values()), Extraction()
    taken: set[str] = set()
    jobs, pending = [], {}
    stills_per_core = max(stream.encoder.stills_per_core for stream in streams.values())
    for video in videos:
        try:
            clip = Clip.of(video)
        except OSError as error:
            outcome.failed[video] = UserError(f"{video} cannot be read: {error.strerror}.")
            continue
        per_core = stills_per_core if is_picture(video.name) else 1
        job = Job(read_streams, code, clip, (streams,), per_core)
        file, is_finished = _choose_file(folder, job, taken)
        if is_finished and not is_recomputing():
            outcome.skipped[video] = file
        else:
            pending[clip.video] = video, file
            jobs.append(job)
    for stream in streams.values() if jobs else ():
        stream.load_encoder()  # A fault here is no video's own, so it stops the batch.
    with closing(run_jobs(jobs, "extract", threads=True)) as results:
        for job, result in results:
            video, file = pending[job.clip.video]
            if isinstance(result, UserError):
                outcome.failed[video] = result
            else:
                _write(file, job, result, streams)
                outcome.computed[video] = file
    return outcome


def read_streams(footage: Footage, streams: dict[str, Stream]) -> Arrays:
    """Each stream's features, with its frame times and boxes in groups beside them."""
    wanted_s = [clip_looks_s(footage), *(stream.sample(footage) for stream in streams.values())]
    all_times_s = np.unique(times_on_screen(footage.timeline, np.concatenate(wanted_s)))
    display = footage.timeline.display
    warn_of_note(footage)
    if len(all_times_s) * display.height * display.width * 3 <= MAX_HELD_BYTES:
        footage = next(footage.holding([all_times_s]))
    choice = choose_person(footage)
    warn_of_turn(footage, choice.turn_deg)
    if choice.people > 1:
        warnings.warn(
            f"{printable_path(footage.video)} shows {choice.people} people, and the features are "
            "those of the largest. `engagement measure` and `predict` follow everyone.",
            stacklevel=2,
        )
    arrays: Arrays = {"person/scene": choice.person.scene} if choice.person.scene.any() else {}
    for name, stream in streams.items():
        arrays[f"times_s/{name}"], track, arrays[name] = stream.read(footage, choice.person)
        arrays[f"made_on/{name}"] = as_array(stream.load_encoder().made_on, 64)
        if track:
            arrays |= {f"boxes/{name}": track.boxes, f"found/{name}": track.found}
    return arrays


def _choose_file(folder: Path, job: Job, taken: set[str]) -> tuple[Path, bool]:
    """The video's file, in this run and in later ones, and whether it holds this job's result."""
    mark = video_mark(job.clip.video)
    for file in candidate_files(folder, job.clip.video.stem, ".h5"):
        stored = _attributes(file) if file.exists() else {"video_mark": mark}
        is_finished = stored.get("key") == job.key
        is_own = is_finished or stored.get("video_mark") == mark
        if is_own and file.name.casefold() not in taken:  # some systems ignore case
            break
    taken.add(file.name.casefold())
    return file, is_finished


def _attributes(file: Path) -> dict[str, object]:
    """Empty for a file that this program did not write, which is then left alone."""
    try:
        with open_hdf5(file) as stored:
            return dict(stored.attrs)
    except OSError:
        return {}


def _write(file: Path, job: Job, arrays: Arrays, streams: dict[str, Stream]) -> None:
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as stored:
        stored.attrs.update(
            format_version=FORMAT_VERSION,
            video=np.bytes_(os.fsencode(job.clip.video)),
            video_mark=video_mark(job.clip.video),
            video_sha256=job.clip.sha256,
            key=job.key,
        )
        for name, array in arrays.items():
            stored[name] = array
        for name, stream in streams.items():
            stored[name].attrs["settings"] = stream.model_dump_json()
    write_atomically(file, buffer.getvalue())
