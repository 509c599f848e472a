"""Training and scoring on pulled features, without touching a stage that needs the videos."""

from engagement.project import paths
from engagement.project.check import Params, check_params
from engagement.project.commands import run_module
from engagement.project.lock import stale_stages
from engagement.runtime.errors import UserError


def retrain(names: list[str]) -> None:
    """Bring these models up to date: by default, all those that read features."""
    params = check_params()
    possible = [name for name, model in params.models.items() if model.network.reads == "features"]
    if impossible := [name for name in names if name not in possible]:
        raise UserError(
            f"{', '.join(impossible)}: not a model that reads features. Choose from "
            f"{', '.join(possible)}; the others need the videos, and `dvc repro`."
        )
    chosen = names or possible
    _check_features(params, chosen)
    if others := [name for name in params.models if name not in possible and not names]:
        print(f"Left as they are, since they need the videos: {', '.join(others)}", flush=True)
    stages = [f"{stage}@{name}" for name in chosen for stage in ("inputs", "train", "evaluate")]
    if stages:
        run_module("dvc", "repro", "--single-item", *stages)


def _check_features(params: Params, models: list[str]) -> None:
    """Skipping the earlier stages must never pass off old features as those in params.yaml."""
    streams = sorted({stream for name in models for stream in params.models[name].streams})
    earlier = [f"{stage}@{name}" for name in streams for stage in ("sample", "faces", "features")]
    if stale := stale_stages(["index", "augment", *earlier], params.dataset.root):
        raise UserError(
            "These stages need the videos, and differ from what was built: "
            + "; ".join(f"{stage} ({why})" for stage, why in stale.items())
            + f". Run `dvc pull` if {paths.FEATURES} is missing. Otherwise undo the change, or "
            "run `dvc repro` where the videos are."
        )
