"""The command that tests a trained model on another dataset."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from engagement.cli.app import Plugins, Weights, app
from engagement.runtime.errors import UserError


@app.command()
def evaluate(
    root: Annotated[Path, Argument(metavar="ROOT", help="The labelled dataset's folder.")],
    models: Annotated[list[Path], Option("--model", help="One model's folder.")],
    out: Annotated[Path, Option(help="The folder for the metrics, predictions and report.")],
    labels: Annotated[
        list[str] | None,
        Option(
            "--map",
            metavar="LABEL=CLASS",
            help="Count this label of the dataset as this class. LABEL= leaves its clips out.",
        ),
    ] = None,
    merge: Annotated[
        list[str] | None,
        Option(
            metavar="CLASS=NAME",
            help="Rename a class of the model. Classes with one name are joined.",
        ),
    ] = None,
    groups: Annotated[
        list[str] | None,
        Option("--group", metavar="COLUMN", help="Also give scores by this column of the labels."),
    ] = None,
    split: Annotated[
        str | None, Option(help="Score only this split of the dataset. [default: every clip]")
    ] = None,
    settings: Annotated[
        Path | None, Option(help="A YAML file whose `dataset` section says how to read ROOT.")
    ] = None,
    include_seen: Annotated[
        bool, Option("--include-seen", help="Also score clips that the model was trained on.")
    ] = False,
    weights: Weights = None,
    plugins: Plugins = None,
) -> None:
    """Test a trained model on another labelled dataset."""
    from engagement.pipeline import commands
    from engagement.runtime.devices import set_up_torch

    if len(models) > 1:
        raise UserError("evaluate takes one --model. Run it once for each, with its own --out.")
    mapped, merged = _pairs("--map", labels), _pairs("--merge", merge)
    set_up_torch()
    commands.evaluate(
        root,
        models[0],
        out,
        settings=settings,
        labels=mapped,
        merge=merged,
        groups=groups or [],
        split=split,
        include_seen=include_seen,
        weights=weights,
        plugins=plugins or [],
    )


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given or []:
        old, equals, new = map(str.strip, text.rpartition("="))
        if not (old and equals):
            raise UserError(f"{option} {text} is not a pair. Write it as in {option} bored=low.")
        if pairs.setdefault(old, new) != new:
            raise UserError(f"{option} gives {old} two names, {pairs[old]} and {new}. Keep one.")
    return pairs
