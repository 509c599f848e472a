"""A plan, as `engagement plan` prints it."""

import shutil
import textwrap

from engagement.pipeline.project.planning.plan import Cost, Plan
from engagement.pipeline.project.tables import WIDTH, print_table
from engagement.runtime.devices import devices
from engagement.runtime.environment import worker_count

# Above this, the plan says how to get a first result sooner.
LONG_S = 3600


def print_plan(plan: Plan) -> None:
    audit, workers = plan.survey.index.audit, worker_count()
    people = f" of {len(audit.by_subject):,} people" * audit.has_subjects
    print(
        f"{audit.clips:,} clips{people}, on {' and '.join(devices())} with {workers} "
        f"worker{'s' * (workers > 1)}.\n"
    )
    if not plan.stages:
        print("Everything is up to date, so `dvc repro` would compute nothing.")
        return
    header = ["Stage", "To compute", "Cached", "Time", "Disk"]
    print_table(header, _stage_rows(plan), numbers=slice(1, None))
    header = ["Model", "Time alone", "Disk alone", "Scored after"]
    print_table(header, _model_rows(plan), numbers=slice(1, None))
    for note in _notes(plan):
        print(textwrap.fill(note, WIDTH))


def _stage_rows(plan: Plan) -> list[list[str]]:
    """A row for each step with clips and for each training, and one for all the rest."""
    rows, listed, needed = [], set[str](), set(plan.stages).union(*plan.models.values())

    def add(label: str, names: set[str], counts: tuple[str, str] = ("", "")) -> None:
        before, after = plan.cost(listed), plan.cost(listed | names)
        added = Cost(after.seconds - before.seconds, after.disk_bytes - before.disk_bytes)
        rows.append([label, *counts, *_describe(added)])
        listed.update(names)

    seen = set()
    for name, work in plan.clip_work.items():
        if name in needed or work.step.folder:
            missing = 0 if work.identity in seen else work.missing
            is_shared = missing < work.missing
            cached = "as above" if is_shared else f"{work.total - work.missing:,}"
            add(name, {name} & needed, (f"{missing:,}", cached))
            seen.add(work.identity)
    for name in (name for name in plan.stages if name.startswith("train@")):
        add(name, {name})
    add("the other stages", needed)
    return [*rows, ["all", "", "", *_describe(plan.total)]]


def _model_rows(plan: Plan) -> list[list[str]]:
    rows, so_far = [], set[str]()
    for model, names in plan.models.items():
        so_far |= names
        costs = [*_describe(plan.cost(names)), describe_duration(plan.cost(so_far).seconds)]
        rows.append([model, *(costs if names else ["up to date", "", ""])])
    return rows


def _notes(plan: Plan) -> list[str]:
    notes = [
        '"Alone" is `dvc repro evaluate@MODEL` now. "Scored after" is under `dvc repro`, where the '
        "models share their streams."
    ]
    if any(name.startswith("train@") for name in plan.stages):
        notes.append("Training counts every epoch, though it may stop early or be found cached.")
    if (looked := len(plan.survey.clips)) < plan.survey.index.audit.clips:
        notes.append(f"What is cached is estimated from {looked:,} of the clips.")
    if plan.total.disk_bytes > (free := shutil.disk_usage(".").free):
        notes.append(f"This disk has only {describe_size(free)} free.")
    if plan.total.seconds > LONG_S:
        notes.append(
            "For a first result sooner, set `dataset.subset` in params.yaml to a number of "
            "people. The full run reuses that work."
        )
    return notes


def _describe(cost: Cost) -> list[str]:
    return [describe_duration(cost.seconds), describe_size(cost.disk_bytes)]


def describe_duration(seconds: float) -> str:
    for unit, length_s in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:,.1f} {unit}"
    return f"{seconds:.0f} s"


def describe_size(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.0f} MB"
