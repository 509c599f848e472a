import numpy as np
import pytest
import torch

from engagement.pipeline.params import load_yaml
from engagement.pipeline.project.study import Study, study_params
from engagement.pipeline.stages.code import AllParams
from engagement.training.fitting import fit_fold
from tests.projects import REPOSITORY
from tests.training.generated import fold_of, levels


def entries():
    """Each distinct model of every study, at the papers' sizes."""
    defaults = load_yaml(REPOSITORY / "params.yaml") | {"preset": "paper"}
    found = {}
    for path in sorted((REPOSITORY / "studies").glob("*.yaml")):
        params = AllParams(**study_params(Study(**load_yaml(path)), defaults))
        for name, model in params.models.items():
            assert found.setdefault(name, (model, params.streams))[0] == model
    return found


def test_a_study_runs_after_its_models_and_streams_are_deleted():
    defaults = load_yaml(REPOSITORY / "params.yaml")
    study = Study(**load_yaml(REPOSITORY / "studies/pooled_recipes.yaml"))
    bare = defaults | {"models": None, "streams": None, "faces": {}}
    found, expected = (AllParams(**study_params(study, own)) for own in (bare, defaults))
    assert (found.models, found.streams) == (expected.models, expected.streams)
    assert found.faces.keys() == {"none", "haar"}


def test_the_studies_cover_every_network():
    networks = {model.network.name for model, _ in entries().values()}
    assert networks == {
        "pooled",
        "vibed",
        "refeip",
        "kernel_sweep",
        "resnet_temporal",
        "c3d",
        "i3d",
        "s3d",
        "swin_b",
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", entries())
def test_an_entry_trains_for_two_steps_on_four_clips(name, monkeypatch, tmp_path):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path))
    model, streams = entries()[name]
    training = model.training.model_copy(update={"epochs": 1, "batch_size": 2})
    random = np.random.default_rng(0)
    arrays = [
        random.random((6, stream.frames, 1280)).astype(np.float16)
        if stream.encoder.gives == "features"
        else random.integers(0, 256, (6, stream.frames, stream.size, stream.size, 3), np.uint8)
        for stream in map(streams.get, model.streams)
    ]
    reader, fold = fold_of(arrays, [0, 1, 2, 3, 0, 1], train=4, subjects="aabbcc")
    model = model.model_copy(update={"training": training})
    fit = fit_fold(model, reader, fold, task=levels(), seed=0, label=name)
    assert fit.validation_logits.shape == (2, 4)
    assert all(torch.isfinite(tensor).all() for tensor in fit.weights.values())
    for entry in tmp_path.glob("training/*/*"):
        entry.unlink()


def test_one_command_prints_a_study_and_leaves_the_project_alone(project):
    (project / "studies").mkdir()
    (project / "studies/small.yaml").write_text(
        "title: Whole frames\n"
        "streams: {wide: {frames: 2, crop: none, size: 32, backbone: tf_efficientnetv2_b0.in1k}}\n"
        "models:\n  pooled: {like: pooled}\n  pooled_wide: {like: pooled, streams: [wide]}\n"
    )
    run = project.run("engagement", "study", "small")
    table = run.text[run.text.index("Whole frames") :]
    assert "| pooled_wide " in table
    assert "| majority class " in table
    assert run.computed == {"features@wide": 60}
    assert "train@pooled: kept" not in run.text
    assert project.run("git", "status", "--short").text == "?? studies/\n"
