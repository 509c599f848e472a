"""The commands. Each imports what it needs, so that --help is instant."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, get_args

import typer
from typer import Argument, Option

from engagement.runtime.errors import UserError

app = typer.Typer(
    help="Train, evaluate and use student-engagement models. `dvc repro` runs the pipeline.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Videos = Annotated[list[Path], Argument(metavar="VIDEO...", help="Videos, or folders of them.")]
Weights = Annotated[
    Path | None, Option(help="A folder of backbone weights, in place of a download.")
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", help="Run this Python file, which the model needs.")
]


def _show_version(asked: bool) -> None:
    if asked:
        from engagement.pipeline.project.template import PACKAGE, package_version

        print(f"engagement {package_version()}, from {PACKAGE}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Name the code that runs here.")
    ] = False,
) -> None:
    pass


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    dataset: Annotated[Path | None, Option(help="A folder of labelled videos.")] = None,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Refresh the files that you have not edited.")
    ] = False,
) -> None:
    """Make a git and DVC project, on the demo or on your dataset."""
    from engagement.pipeline.project.scaffold import init
    from engagement.pipeline.project.template import package_version, template_folder

    changes = init(folder, dataset=dataset, upgrade=upgrade)
    counts = f"{len(changes.written)} files written, {len(changes.removed)} removed"
    print(f"{folder}: {counts}, by engagement {package_version()}.")
    if changes.kept:
        print(f"Kept as yours, though the package's differ: {', '.join(changes.kept)}")
    if upgrade and changes.kept:
        print(f"The other files may rely on what changed in these. Merge from {template_folder()}")
    if changes.unused:
        print("Your edits are kept, but no longer run:", *changes.unused, sep="\n  ")
        print(
            "Move a head, network, encoder, detector or reader to a file in plugins/, as its "
            "README shows. Merge each .yours file into the one beside it. Make any other edit in a "
            "clone of the package, and upgrade from there."
        )
    if dataset and "params.yaml" in changes.kept:
        print("In params.yaml, set `preset: paper` and `root: data/raw`.")
    print("Next, run `dvc repro` there, and commit.")


@app.command()
def audit(
    root: Annotated[Path, Argument(metavar="ROOT", help="The dataset's folder.")],
    manifest: Annotated[Path | None, Option(help="Write the usable clips to this CSV.")] = None,
) -> None:
    """Count a dataset's clips, and name those that cannot be used."""
    from engagement.datasets.audit import describe_audit
    from engagement.pipeline.commands import audit

    _say_which_settings()
    print(describe_audit(audit(root, manifest=manifest).audit, full=True))


@app.command()
def inspect(
    video: Annotated[Path, Argument(metavar="VIDEO")],
    out: Annotated[Path | None, Option(help="[default: results/pictures/<stem>.png]")] = None,
) -> None:
    """Draw the frames, boxes, crops and augmentations that the pipeline would see."""
    from engagement.pipeline.commands import inspect

    _say_which_settings()
    print(f"Wrote {inspect(video, out)}")


@app.command()
def extract(
    videos: Videos,
    out: Annotated[Path, Option(help="The folder for the HDF5 files.")],
    weights: Weights = None,
) -> None:
    """Write features, frame times and boxes for any videos."""
    from engagement.pipeline.commands import extract

    _say_which_settings()
    outcome = extract(videos, out, weights=weights)
    for video, file in (outcome.computed | outcome.skipped).items():
        if file.stem != video.stem:
            print(f"{video} is in {file}, because another file has its name.")
    print(f"{out}: {len(outcome.computed)} computed, {len(outcome.skipped)} already done")
    _exit_if_any(outcome.failed)


@app.command()
def predict(
    videos: Videos,
    model: Annotated[Path, Option(help="A model's folder, such as models/pooled.")],
    out: Annotated[Path, Option(help="A .csv or .json file, with a row per window.")],
    plots: Annotated[Path | None, Option(help="A folder for a timeline of each video.")] = None,
    stride: Annotated[
        float | None, Option(min=0.001, help="Seconds between windows. [default: no overlap]")
    ] = None,
    whole: Annotated[bool, Option("--whole", help="Treat each video as one window.")] = False,
    weights: Weights = None,
    plugins: Plugins = None,
) -> None:
    """Label clips, or each window of a long recording."""
    from engagement.recordings.batch import predict_to_file
    from engagement.recordings.files import list_videos
    from engagement.recordings.predictor import Predictor
    from engagement.runtime.devices import set_up_torch

    listed = list_videos(videos)
    set_up_torch(threads=1)  # the cores are busy with decoding and the backbone
    predictor = Predictor(model, weights=weights, plugins=plugins or [])
    _exit_if_any(predict_to_file(predictor, listed, out, plots, stride_s=stride, whole=whole))


@app.command()
def gradcam(
    clips: Annotated[list[str], Argument(metavar="CLIP...", help="Videos, or clip IDs.")],
    model: Annotated[list[Path], Option(help="A model's folder. Repeat it to compare models.")],
    out: Annotated[Path, Option(help="The folder for the sheets.")] = Path("results/pictures"),
    class_name: Annotated[
        str | None, Option("--class", help="The class to explain. [default: the predicted one]")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Draw where models such as RefEIP look, side by side."""
    from engagement.pipeline.commands import find_clips
    from engagement.recordings.gradcam import save_gradcam
    from engagement.recordings.predictor import Predictor

    videos = find_clips(clips)
    are_distinct = len({folder.name for folder in model}) == len(model)
    predictors = {
        folder.name if are_distinct else str(folder): Predictor(folder, plugins=plugins or [])
        for folder in model
    }
    for video in videos:
        print(f"Wrote {save_gradcam(out, video, predictors, class_name)}")


@app.command()
def retrain(
    models: Annotated[list[str] | None, Argument(metavar="[MODEL]...")] = None,
) -> None:
    """Train and score the models that read features, without the videos."""
    from engagement.pipeline.project.retrain import retrain

    retrain(models or [])


@app.command()
def study(name: Annotated[str | None, Argument(metavar="[NAME]")] = None) -> None:
    """Run one of the papers' tables and print it. Without a name, list them."""
    from engagement.pipeline.project.study import read_studies, run_study

    if name:
        run_study(name)
    else:
        for listed, entry in read_studies().items():
            print(f"{listed:18} {entry.title}: {len(entry.models)} models")


@app.command()
def cache(
    prune: Annotated[
        float | None,
        Option(min=0, metavar="DAYS", help="Delete what has not been used for this many days."),
    ] = None,
) -> None:
    """Show the clip cache's size, and prune it."""
    from engagement.runtime.environment import cache_folder
    from engagement.store.cache import Cache, Kind

    print(cache_folder())
    for kind in get_args(Kind):
        part = Cache(kind)
        freed = "" if prune is None else f"  ({part.prune(prune) / 1e6:,.1f} MB freed)"
        sizes = [entry.stat().st_size for entry in part.entries()]
        print(f"{kind:10} {len(sizes):9,} entries {sum(sizes) / 1e6:11,.1f} MB{freed}")


def _say_which_settings() -> None:
    from engagement.pipeline.commands import params_file

    print(f"Settings: {params_file() or 'the defaults, since this is no project'}", file=sys.stderr)


def _exit_if_any(failures: Mapping[Path, UserError]) -> None:
    if failures:
        reasons = "".join(f"\n  {error}" for error in failures.values())
        raise UserError(f"{len(failures)} of the videos failed:{reasons}")
