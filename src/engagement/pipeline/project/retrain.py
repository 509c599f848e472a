"""Training and scoring on pulled features, without touching a stage that needs the videos."""

from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.pipeline.project.dvc import repro
from engagement.pipeline.project.report import report_finished
from engagement.pipeline.project.status import read_status
from engagement.pipeline.stages.code import AllParams, check_params
from engagement.runtime.errors import UserError


def retrain(names: list[str]) -> None:
    """Bring these models and the report up to date: by default, all those that read features."""
    params = Params()
    checked = check_params(params)
    possible = [name for name, model in checked.models.items() if model.network.reads == "features"]
    if impossible := [name for name in names if name not in possible]:
        raise UserError(
            f"{', '.join(impossible)}: not a model that reads features. Choose from "
            f"{', '.join(possible)}; the others need the videos, and `dvc repro`."
        )
    chosen = names or possible
    repro("--single-item", "code")
    _check_features(params, checked, chosen)
    if others := [name for name in checked.models if name not in possible and not names]:
        print(f"Left as they are, since they need the videos: {', '.join(others)}", flush=True)
    stages = [f"{stage}@{name}" for name in chosen for stage in ("inputs", "train", "evaluate")]
    if stages:
        repro("--single-item", *stages)
        report_finished(paths.REPORT)


def _check_features(params: Params, checked: AllParams, models: list[str]) -> None:
    """Skipping the earlier stages must never pass off old features as those in params.yaml."""
    read = [f"features@{stream}" for name in models for stream in checked.models[name].streams]
    if stale := read_status(params, checked).causes(*read):
        raise UserError(
            "These stages need the videos, and differ from what was built: "
            + "; ".join(f"{stage} ({why})" for stage, why in stale.items())
            + f". Run `dvc pull` if {paths.FEATURES} is missing. Otherwise undo the change, or "
            "run `dvc repro` where the videos are."
        )
