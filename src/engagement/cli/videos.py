"""The commands that need no trained model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from engagement.cli.app import Videos, Weights, app, exit_if_any, say_which_settings


@app.command()
def measure(
    videos: Videos,
    out: Annotated[Path, Option(help="A .csv file, with a row per person and frame.")],
    rate: Annotated[
        float | None, Option(metavar="HZ", help="Frames to measure a second. [default: 15]")
    ] = None,
    weights: Weights = None,
) -> None:
    """Write everyone's head pose, gaze and expression. It needs no project or labels."""
    from engagement.recordings.files import list_videos
    from engagement.recordings.measuring import measure_videos

    _, failures = measure_videos(list_videos(videos), out, rate, weights)
    exit_if_any(failures)


@app.command()
def inspect(
    video: Annotated[Path, Argument(metavar="VIDEO")],
    out: Annotated[Path | None, Option(help="[default: results/pictures/<stem>.png]")] = None,
    weights: Weights = None,
) -> None:
    """Draw the people, boxes, crops and augmentations that the pipeline would see."""
    from engagement.pipeline.commands import inspect
    from engagement.recordings.files import printable_path

    say_which_settings()
    print(f"Wrote {printable_path(inspect(video, out, weights=weights))}")


@app.command()
def extract(
    videos: Videos,
    out: Annotated[Path, Option(help="The folder for the HDF5 files.")],
    weights: Weights = None,
) -> None:
    """Write features, frame times and boxes for any videos."""
    from engagement.pipeline.commands import extract

    say_which_settings()
    outcome = extract(videos, out, weights=weights)
    for video, file in (outcome.computed | outcome.skipped).items():
        if file.stem != video.stem:
            print(f"{video} is in {file}, because another file has its name.")
    print(f"{out}: {len(outcome.computed)} computed, {len(outcome.skipped)} already done")
    exit_if_any(outcome.failed)
