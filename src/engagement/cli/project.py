"""The commands that make and drive a project."""

import sys
from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Option

from engagement.cli.app import app


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    dataset: Annotated[Path | None, Option(help="A folder of labelled videos.")] = None,
    models: Annotated[
        str | None, Option(metavar="A,B", help="Only these packaged recipes, such as behaviour.")
    ] = None,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Refresh the files that you have not edited.")
    ] = False,
) -> None:
    """Make a git and DVC project, on the demo or on your dataset."""
    from engagement.pipeline.project.scaffold import init
    from engagement.pipeline.project.template import package_version, template_folder

    changes = init(folder, dataset=dataset, models=models, upgrade=upgrade)
    counts = f"{len(changes.written)} files written, {len(changes.removed)} removed"
    print(f"{folder}: {counts}, by engagement {package_version()}.")
    if changes.joined:
        print(f"Its commits will go to the git repository around it, {changes.joined}")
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
        print("In params.yaml, set `preset: paper`, and `dataset.root` to the link data/raw.")
    if models and "params.yaml" in changes.kept:
        print(f"To add those models to your params.yaml, run `engagement add {models}` there.")
    print("Next, run `engagement plan` there to see the time and disk needed, then `dvc repro`.")


@app.command()
def plan() -> None:
    """Say what `dvc repro` would compute, and measure how long that takes on this machine."""
    from engagement.pipeline.project.planning.plan import make_plan
    from engagement.pipeline.project.planning.text import print_plan

    print("Timing each step on a few clips...", file=sys.stderr, flush=True)
    print_plan(make_plan())


@app.command()
def report() -> None:
    """Write a report of the models that are finished, even while `dvc repro` runs."""
    from engagement.pipeline.project.report import report_finished

    report_finished()


@app.command()
def compare(
    revisions: Annotated[
        list[str] | None,
        Argument(metavar="[REVISION]...", help="Branches, tags, commits or experiments."),
    ] = None,
    branches: Annotated[bool, Option("--branches", help="Add every branch.")] = False,
    experiments: Annotated[
        bool, Option("--experiments", help="Add the last commit and its experiments.")
    ] = False,
) -> None:
    """Print a table of the models' scores, here and in other branches or experiments."""
    from engagement.pipeline.project.compare import compare

    compare(revisions or [], branches=branches, experiments=experiments)


@app.command()
def add(recipes: Annotated[list[str], Argument(metavar="RECIPE...")]) -> None:
    """Add packaged models, and the streams that they need, to params.yaml."""
    from engagement.pipeline.project.recipes import add_recipes

    added = add_recipes([name for given in recipes for name in given.split(",")])
    print(
        f"Added {', '.join(added)}. Next, run `dvc repro`."
        if added
        else "params.yaml has those already."
    )


@app.command()
def retrain(
    models: Annotated[list[str] | None, Argument(metavar="[MODEL]...")] = None,
) -> None:
    """Train and score the models that read features, and report, without the videos."""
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
