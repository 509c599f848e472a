"""Training and scoring on pulled features, without touching a stage that needs the videos."""

from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.pipeline.project.dvc import repro, stale_stages
from engagement.pipeline.stages.code import AllParams, check_params
from engagement.runtime.errors import UserError


def retrain(names: list[str]) -> None:
    """Bring these models up to date: by default, all those that read features."""
    params = check_params(Params())
    possible = [name for name, model in params.models.items() if model.network.reads == "features"]
    if impossible := [name for name in names if name not in possible]:
        raise UserError(
            f"{', '.join(impossible)}: not a model that reads features. Choose from "
            f"{', '.join(possible)}; the others need the videos, and `dvc repro`."
        )
    chosen = names or possible
    repro("--single-item", "code")
    _check_features(params, chosen)
    if others := [name for name in params.models if name not in possible and not names]:
        print(f"Left as they are, since they need the videos: {', '.join(others)}", flush=True)
    stages = [f"{stage}@{name}" for name in chosen for stage in ("inputs", "train", "evaluate")]
    if stages:
        repro("--single-item", *stages)


def _check_features(params: AllParams, models: list[str]) -> None:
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
