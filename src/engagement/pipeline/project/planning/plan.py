"""The work of each stage that would run, and how it adds up for each model."""

import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from engagement.pipeline import paths
from engagement.pipeline.outputs import TargetFacts
from engagement.pipeline.params import Params, streams_with_copies, uses_copies
from engagement.pipeline.project.dvc import child_environment
from engagement.pipeline.project.planning.clip_steps import ClipPlanner, ClipWork, steps_of
from engagement.pipeline.project.planning.survey import Survey, survey_dataset
from engagement.pipeline.project.planning.training import time_training
from engagement.pipeline.project.status import Status, read_status
from engagement.pipeline.stages.code import AllParams, check_project, check_resources
from engagement.pipeline.stages.train import rows_of_target, task_for
from engagement.runtime.devices import set_up_torch
from engagement.runtime.environment import worker_count
from engagement.store.jobs import JOBS_WORTH_A_PROCESS
from engagement.training.examples import make_folds

# These import torch, which takes several times as long as starting any other stage.
TORCH_STAGES = ("code", "train", "evaluate")
# DVC reads each video for its MD5, which is about half as fast as the stage's own SHA-256.
HASHING_PASSES = 3


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.0
    disk_bytes: float = 0.0


@dataclass
class Plan:
    survey: Survey
    stages: dict[str, Cost] = field(default_factory=dict)
    """Those that may run, in DVC's order, without their work for each clip."""
    clip_work: dict[str, ClipWork] = field(default_factory=dict)
    """By stage, or by crops@<stream> for the crops that a model makes when it trains."""
    models: dict[str, set[str]] = field(default_factory=dict)
    """The names in the two above that each model needs. A model that is up to date has none."""

    def cost(self, names: Iterable[str]) -> Cost:
        names = set(names)
        distinct = {w.identity: w for name, w in self.clip_work.items() if name in names}
        parts: list[Cost | ClipWork] = [c for name, c in self.stages.items() if name in names]
        parts += distinct.values()
        return Cost(sum(part.seconds for part in parts), sum(part.disk_bytes for part in parts))

    @property
    def total(self) -> Cost:
        return self.cost(set(self.stages).union(*self.models.values()))


def make_plan() -> Plan:
    params = Params()
    checked = check_project(params)
    root = Path(checked.dataset.root)
    if root != paths.DEMO or not read_status(params, checked).is_stale("demo"):
        return _plan(params, checked, root)
    from engagement.datasets.demo import render_demo

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        render_demo(Path(folder), checked.demo)
        return _plan(params, checked, Path(folder))


def _plan(params: Params, checked: AllParams, root: Path) -> Plan:
    plan = Plan(survey := survey_dataset(params, checked, root))
    check_resources(params, checked)
    status = read_status(params, checked, dataset_changed=survey.has_changed)
    planner, streams = ClipPlanner(survey), {}
    copied = streams_with_copies(checked.models.values(), checked.dataset.target)
    for name, stream in params.streams().items():
        steps = steps_of(name, stream.with_weights())
        streams[name] = planner.plan(steps, with_copies=name in copied)
        plan.clip_work |= {work.step.label: work for work in streams[name]}

    _add_start_ups(plan, status)
    if "index" in plan.stages:
        _add(plan, "index", Cost(HASHING_PASSES * survey.hashing_s))
    set_up_torch()
    for name, model in checked.models.items():
        plan.models[name] = set()
        if status.is_stale(f"evaluate@{name}"):
            ends = [f"evaluate@{name}", *(f"features@{stream}" for stream in model.streams)]
            plan.models[name].update(*(status.needs[end] for end in ends))
            plan.models[name].update(streams[stream][-1].step.label for stream in model.streams)
        if status.is_stale(f"train@{name}"):
            _add_training(plan, params, checked, name, {s: streams[s][-1] for s in model.streams})
    return plan


def _add_start_ups(plan: Plan, status: Status) -> None:
    if not (stages := list(filter(status.is_stale, status.needs))):
        return
    light_s, torch_s = _start_up_s("streams"), _start_up_s("evaluate")
    for stage in stages:
        plan.stages[stage] = Cost(torch_s if stage.partition("@")[0] in TORCH_STAGES else light_s)
        work = plan.clip_work.get(stage)
        if (
            work
            and work.step.in_processes
            and work.missing >= JOBS_WORTH_A_PROCESS * worker_count()
        ):
            _add(plan, stage, Cost(light_s))  # to start them


def _start_up_s(module: str) -> float:
    """For a stage's process: its imports, its params and its fingerprints."""
    program = f"from engagement.pipeline.stages import {module} as stage; stage.Params().streams()"
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], env=child_environment(DVC_STAGE=module))
    return time.perf_counter() - started


def _add_training(
    plan: Plan, params: Params, checked: AllParams, name: str, read: dict[str, ClipWork]
) -> None:
    model, index, default = params.model(name), plan.survey.index, checked.dataset.target
    targets = {
        n: TargetFacts(classes=s.classes, ordered=s.ordered) for n, s in index.targets.items()
    }
    target, task = task_for(name, model, default, targets)
    table = rows_of_target(index.folds.merge(index.labels), target)
    folds = make_folds(table, task, plan.survey.copies if uses_copies(model, default) else [])
    values = {
        stream: (params.stream(stream), work.example[model.network.reads])
        for stream, work in read.items()
    }
    cost, seeds = time_training(model, task, folds, values), len(checked.seeds)
    # The weights are in the model's folder, in DVC's cache, and in the clip cache for each fit.
    weight_bytes = seeds * len(folds) * cost.weight_bytes * (3 + model.training.refit)
    _add(plan, f"train@{name}", Cost(seeds * cost.training_s, weight_bytes))
    _add(plan, f"evaluate@{name}", Cost(seeds * cost.scoring_s * (table.split == "test").sum()))


def _add(plan: Plan, stage: str, cost: Cost) -> None:
    before = plan.stages[stage]
    plan.stages[stage] = Cost(before.seconds + cost.seconds, before.disk_bytes + cost.disk_bytes)
