"""Every default model, on the device that ENGAGEMENT_DEVICE names. The CPU can stand in."""

import h5py
import numpy as np
import pytest
import torch

import engagement
from engagement.pipeline.params import Params
from engagement.recordings.gradcam import heat_maps, save_gradcam
from engagement.runtime.devices import devices, set_up_torch
from engagement.store.cache import as_text
from engagement.store.shards import ClipStore
from engagement.store.tables import read_table
from engagement.training import loop
from engagement.training.fitting import fit_fold
from engagement.video.footage import Footage
from tests.projects import REPOSITORY
from tests.training.generated import fold_of, levels

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore:.*synthetic")]
MODELS = list(Params(REPOSITORY / "params.yaml").values["models"])


def test_stored_and_extracted_features_name_the_device(built, monkeypatch, tmp_path):
    store = ClipStore.open(built / "data/features/face")
    (made_on,) = {as_text(store[clip]["made_on"]).split(",")[0] for clip in store}
    assert (made_on == "cpu") == (devices() == ["cpu"])
    monkeypatch.chdir(built.folder)
    (file,) = engagement.extract(built.video(built.rows("Test")[0][0]), tmp_path).computed.values()
    with h5py.File(file) as extracted:
        assert as_text(extracted["made_on/face"][:]).startswith(made_on)


@pytest.mark.parametrize("name", MODELS)
def test_predict_repeats_what_the_pipeline_answered(built, name):
    answers = read_table(built / f"results/predictions/{name}.csv", numbers="p_.*")
    row = answers.query("split == 'test'").iloc[0]
    predictor = engagement.Predictor(built / "models" / name)
    assert next(predictor.networks[0].parameters()).device == torch.device(devices()[0])
    windows = predictor.predict(built.video(f"{row.clip_id}.*"))
    assert windows.filter(regex="^p_").iloc[0].tolist() == pytest.approx(
        row.filter(regex="^p_").tolist(), abs=0.01
    )


def test_gradcam_gives_the_cpu_s_maps(built, tmp_path):
    predictor = engagement.Predictor(built / "models/refeip")
    footage = Footage(built.video(built.rows("Test")[0][0]))
    assert save_gradcam(tmp_path, footage, {"refeip": predictor}, None).stat().st_size
    (clip,) = predictor.tensors([predictor.streams[0].read(footage)[-1]])
    maps, target = heat_maps(predictor.networks[0], clip, None)
    assert maps == pytest.approx(
        heat_maps(predictor.networks[0].cpu(), clip.cpu(), target)[0], abs=0.05
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_model_at_its_default_size_trains_and_resumes(name, monkeypatch, tmp_path):
    set_up_torch()
    model, random = Params(REPOSITORY / "params.yaml").model(name), np.random.default_rng(0)
    streams = list(random.normal(size=(2, 12, 4, 1280)).astype(np.float16))
    if model.network.reads == "pixels":
        streams = [random.integers(0, 256, (12, 2, 48, 48, 3), np.uint8)]
    reader, fold = fold_of(streams, np.arange(12) % 4, train=8, device=devices()[0])
    train_epoch, epochs = loop.train_epoch, []

    def fit(cache):
        monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / cache))
        return fit_fold(model, reader, fold, task=levels(), seed=0, label=name)

    def interrupted_once(*arguments):
        epochs.append(None)
        if len(epochs) == 2:
            raise KeyboardInterrupt
        return train_epoch(*arguments)

    undisturbed = fit("first")
    if not model.network.is_linear:  # that is solved, and has no epochs to resume from
        monkeypatch.setattr(loop, "train_epoch", interrupted_once)
        with pytest.raises(KeyboardInterrupt):
            fit("second")
    resumed = fit("second")
    assert model.network.is_linear or len(epochs) == model.training.epochs + 1
    torch.testing.assert_close(
        resumed.validation_logits, undisturbed.validation_logits, atol=0.01, rtol=0.01
    )
