"""The library's functions, with the settings of the project that they are called in, if any."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engagement.pipeline import paths
from engagement.pipeline.params import PARAMS, Params, streams_with_copies
from engagement.pipeline.project.template import template_folder
from engagement.recordings.files import Paths, list_videos, output_file, prepare_output
from engagement.runtime.environment import find_project, project_folder
from engagement.runtime.errors import UserError
from engagement.streams.reading import StoredFeatures
from engagement.video.footage import Footage

if TYPE_CHECKING:  # each function imports its own, so that it starts quickly
    import pandas as pd

    from engagement.datasets.index import Index
    from engagement.recordings.extraction import Extraction


def params_file() -> Path | None:
    """The project's params.yaml, or one in this folder that no other DVC pipeline owns."""
    if project := find_project():
        return project / PARAMS
    return PARAMS if PARAMS.exists() and not Path("dvc.yaml").exists() else None


def find_params() -> Params:
    """Without such a file, the papers' settings."""
    params = Params(params_file() or template_folder() / PARAMS)
    if not params_file():
        params.values["preset"] = "paper"
    return params


def audit(root: str | Path, *, manifest: str | Path | None = None) -> Index:
    """Read and check a dataset with this project's settings, if any.

    `manifest` is a CSV file for the usable clips: clip_id, path, subject, split, label, start_s
    and end_s.
    """
    from engagement.datasets.checks import check_videos
    from engagement.datasets.index import index_dataset
    from engagement.datasets.settings import DatasetSettings, SplitSettings
    from engagement.datasets.sources.clips import clips_of
    from engagement.pipeline.stages.people import choose_people, notes_on_people
    from engagement.store.tables import write_table

    root = Path(root)
    if manifest and Path(manifest).resolve().is_relative_to(root.resolve()):
        raise UserError(
            f"{manifest} lies inside the dataset, where it would be taken for a label table. "
            "Write it elsewhere."
        )
    if manifest:
        prepare_output(Path(manifest), (".csv",), mark="clip_id,path,subject,split,label")
    params = find_params()
    dataset, splits = params.read("dataset", DatasetSettings), params.read("splits", SplitSettings)
    index = index_dataset(root, dataset, splits, check_videos)
    clips = clips_of(root, index.videos, None)
    index.audit.notes.extend(notes_on_people(clips, choose_people(clips), limit=len(clips)))
    if manifest:
        write_table(Path(manifest), index.manifest())
    return index


def evaluate(
    root: str | Path,
    model: str | Path,
    out: str | Path,
    *,
    settings: str | Path | None = None,
    labels: Mapping[str, str] | None = None,
    merge: Mapping[str, str] | None = None,
    groups: Sequence[str] = (),
    split: str | None = None,
    include_seen: bool = False,
    weights: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
) -> dict[str, Any]:
    """Score a trained model on another labelled dataset, and return what `out/metrics.json` holds.

    `settings` is a YAML file with a `dataset` section, as in params.yaml. `labels` gives the class
    for each of the dataset's labels, or "" to leave its clips out. `merge` gives classes of the
    model a new name, and joins those that share one. Clips that the model was trained on are left
    out, unless `include_seen` is set.
    """
    from engagement.pipeline.external.evaluation import Request, evaluate_on_dataset

    return evaluate_on_dataset(
        Request(
            root=Path(root),
            model=Path(model),
            out=Path(out),
            settings=Path(settings) if settings else None,
            labels={str(label): str(name) for label, name in (labels or {}).items()},
            merge={str(old): str(new) for old, new in (merge or {}).items()},
            groups=list(groups),
            split=split,
            include_seen=include_seen,
            weights=Path(weights) if weights else None,
            plugins=list(map(Path, plugins)),
        )
    )


def inspect(
    video: str | Path, out: str | Path | None = None, *, weights: str | Path | None = None
) -> Path:
    """Draw sampled frames, boxes, crops and augmentations to a PNG file, and return its path.

    A behaviour stream adds the mesh, the pose and the gaze. Only that needs `weights`.
    """
    from engagement.datasets.settings import DatasetSettings
    from engagement.recordings.inspection import draw_streams
    from engagement.streams.augmentation import AugmentSettings

    out, params = (
        Path(out) if out else output_file(paths.PICTURES, Path(video), ".png"),
        find_params(),
    )
    augment = params.read("augment", AugmentSettings)
    models = list(map(params.model, params.values.get("models") or ()))
    target = params.read("dataset", DatasetSettings).target if models else ""
    copied = streams_with_copies(models, target)
    folder = Path(weights) if weights else None
    draw_streams(Path(video), out, params.streams(), augment, copied, folder)
    return out


def measure(
    videos: Paths,
    out: str | Path | None = None,
    *,
    rate_hz: float | None = None,
    weights: str | Path | None = None,
) -> pd.DataFrame:
    """A row of head pose, gaze and expression for each person and time, by default 15 a second.

    `out` is a CSV file for the same table. A video that cannot be read is left out with a warning,
    unless none can be read.
    """
    from engagement.recordings.measuring import measure_videos

    file, folder = Path(out) if out else None, Path(weights) if weights else None
    table, failures = measure_videos(list_videos(videos), file, rate_hz, folder)
    if table.empty:
        raise UserError("\n".join(map(str, failures.values())) or "Give at least one video.")
    for error in failures.values():
        warnings.warn(str(error), stacklevel=2)
    return table


def extract(videos: Paths, out: str | Path, *, weights: str | Path | None = None) -> Extraction:
    """Write `out/<stem>.h5` for each video, with this project's feature streams or the paper's.

    A file that is up to date is skipped, and a video that cannot be read stops no other.
    """
    from engagement.recordings.extraction import extract_streams
    from engagement.streams.stream import Stream

    listed, params = list_videos(videos), find_params()
    streams = {
        name: params.stream(name).with_weights(Path(weights) if weights else None)
        for name, stream in params.read("streams", dict[str, Stream]).items()
        if stream.encoder.gives == "features"
    }
    if not streams:
        raise UserError(
            f"{params.path} has only streams of pixels, so there is nothing to extract."
        )
    return extract_streams(listed, Path(out), streams)


def open_stream(name: str, project: str | Path | None = None) -> StoredFeatures:
    """The features that `dvc repro` built, or `dvc pull` fetched, for a stream in params.yaml."""
    folder = (Path(project) if project else project_folder()) / paths.FEATURES
    built = sorted(path.name for path in folder.glob("[a-z]*"))
    if name not in built:
        raise UserError(
            f"{folder} has no stream {name}; it has {', '.join(built) or 'none'}. Check the name "
            "and `project`, or run `dvc repro` or `dvc pull`."
        )
    return StoredFeatures(folder / name)


def find_clips(names: list[str]) -> list[Footage]:
    """Videos by their paths or, inside a project, by their clip IDs."""
    from engagement.pipeline.stages.streams import read_clips

    clips = read_clips(find_params()) if paths.VIDEOS.exists() else {}
    known = {key.clip_id: clip.open() for key, clip in clips.items() if key.clip_id in names}
    videos = list_videos((name for name in names if name not in known), pictures_are_frames=True)
    return [*known.values(), *map(Footage, videos)]
