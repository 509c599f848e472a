"""The commands that need no trained model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from engagement.cli.app import Videos, Weights, app, exit_if_any, say_which_settings


@app.command()
def inspect(
    video: Annotated[Path, Argument(metavar="VIDEO")],
    out: Annotated[Path | None, Option(help="[default: results/pictures/<stem>.png]")] = None,
) -> None:
    """Draw the frames, boxes, crops and augmentations that the pipeline would see."""
    from engagement.pipeline.commands import inspect

    say_which_settings()
    print(f"Wrote {inspect(video, out)}")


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
