"""The commands that use a trained model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from engagement.cli.app import Plugins, Videos, Weights, app, exit_if_any


@app.command()
def predict(
    videos: Videos,
    model: Annotated[list[Path], Option(help="A model's folder. Repeat it for several models.")],
    out: Annotated[Path, Option(help="A .csv or .json file, with a row per person and window.")],
    plots: Annotated[Path | None, Option(help="A folder for a timeline of each video.")] = None,
    summary: Annotated[
        Path | None, Option(help="A .csv file, with a row per person and one for the class.")
    ] = None,
    annotate: Annotated[
        Path | None, Option(help="A folder for a copy of each video with boxes and labels.")
    ] = None,
    stride: Annotated[
        float | None, Option(min=0.001, help="Seconds between windows. [default: no overlap]")
    ] = None,
    whole: Annotated[bool, Option("--whole", help="Treat each video as one window.")] = False,
    baseline: Annotated[
        list[Path] | None,
        Option(help="Other recordings of this person, for a model with a person baseline."),
    ] = None,
    reasons: Annotated[
        int, Option(min=0, max=20, help="Add this many reasons for each answer, in plain words.")
    ] = 0,
    weights: Weights = None,
    plugins: Plugins = None,
) -> None:
    """Label everyone in clips, or in each window of a long recording."""
    from engagement.recordings.batch import predict_to_file
    from engagement.runtime.devices import set_up_torch

    set_up_torch(threads=1)  # the cores are busy with decoding and the backbone
    options: dict[str, Any] = {"plots": plots, "summary": summary, "annotate": annotate}
    options |= {"stride_s": stride, "whole": whole, "baseline": baseline or [], "reasons": reasons}
    predictors = _load(model, weights, plugins)
    listed = next(iter(predictors.values())).sources(videos)
    exit_if_any(predict_to_file(predictors, listed, out, **options))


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

    videos = find_clips(clips)
    predictors = _load(model, None, plugins)
    for video in videos:
        print(f"Wrote {save_gradcam(out, video, predictors, class_name)}")


def _load(folders: list[Path], weights: Path | None, plugins: list[Path] | None) -> dict[str, Any]:
    """A predictor for each folder, under the shortest names that tell them apart."""
    from engagement.recordings.predictor import Predictor

    are_distinct = len({folder.name for folder in folders}) == len(folders)
    return {
        folder.name if are_distinct else folder.as_posix(): Predictor(
            folder, weights=weights, plugins=plugins or []
        )
        for folder in folders
    }
