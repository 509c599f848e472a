import shutil

import pytest

from engagement import UserError
from engagement.pipeline.params import Params
from engagement.pipeline.stages.code import check_params
from engagement.runtime.devices import devices
from engagement.runtime.environment import worker_count
from engagement.runtime.weights import find_weights
from tests.projects import BACKBONE, REPOSITORY, Project


@pytest.fixture
def params(tmp_path):
    shutil.copy(REPOSITORY / "params.yaml", tmp_path)
    return Project(tmp_path)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        (
            "models.refeip.training.learning_rat",
            0.1,
            "learning_rat: unknown key; did you mean learning_rate",
        ),
        (
            "models.refeip.training.learning_rate",
            -1,
            r"refeip.training.learning_rate: .* \(it is -1\)",
        ),
        ("models.pooled.training.epochs", 5, "pooled.training.epochs: unknown key"),
        ("models.refeip.network.name", "refip", "models.refeip.network: .*'refip'"),
        ("models.pooled.streams", ["fase"], "models.pooled.streams: fase is not one of"),
        ("models.pooled.streams", ["face_crops"], "pooled needs streams with a backbone"),
        ("models.refeip.streams", ["face"], "refeip needs streams with `backbone: null`"),
        ("streams.face_crops.size", 16, "refeip needs a size of at least"),
        ("streams.face.frames", 0, "streams.face.frames"),
        ("streams.face.backbone", "resnet18", "with its weights tag"),
        ("streams.a;b", {"frames": 1, "crop": "none", "size": 32, "backbone": None}, "a name is"),
        ("dataset.root", "data/raw", "Set `preset: paper`"),
        ("preset", "quick", "quick is not one of demo, paper"),
        ("seeds", [1, 1], "each seed once"),
        ("augment.brightness", [1.2, 0.8], "lower bound first"),
        ("models.refeip.network.temporal.wdth", 1, "models.refeip.network.temporal.wdth: unknown"),
        ("faces.haar.scale", 1.2, "faces.haar.scale: unknown key"),
        ("faces.hear", None, "faces.hear: the detector 'hear' is not one of haar, mtcnn"),
        ("streams.face.crop", "hear", "has no faces.hear"),
        ("dataset.format", "tabel", "dataset.format: the reader 'tabel' is not one of"),
        ("sedes", [1], "sedes: unknown key; did you mean seeds"),
    ],
)
def test_a_mistake_is_named(params, key, value, message):
    params.set_params({key: value})
    with pytest.raises(UserError, match=message):
        check_params(Params(params / "params.yaml"))


def test_an_exponent_is_a_number_as_it_is_to_dvc(params):
    params.edit("params.yaml", "learning_rate: 0.001", "learning_rate: 3e-4")
    assert Params(params / "params.yaml").model("vibed_lstm").training.learning_rate == 3e-4


def test_the_fast_preset_leaves_pixels_and_tuned_streams_their_backbones(params):
    params.set_params({"preset": "fast", "streams.face.layer": 3})
    streams = Params(params / "params.yaml").streams().values()
    assert [vars(stream.encoder).get("backbone") for stream in streams] == [
        BACKBONE,
        "tf_efficientnetv2_s.in21k_ft_in1k",
        None,
    ]


def test_the_paper_preset_changes_nothing(params):
    params.set_params({"preset": "paper"})
    written = check_params(read := Params(params / "params.yaml")).streams
    assert {
        n: s.model_copy(update={"detector": None}) for n, s in read.streams().items()
    } == written
    assert [stream.frames for stream in written.values()] == [60, 60, 16]


@pytest.mark.parametrize(
    ("variable", "value", "read"),
    [
        ("ENGAGEMENT_WORKERS", "0", worker_count),
        ("ENGAGEMENT_DEVICE", "gpu", devices),
        ("ENGAGEMENT_DEVICE", "cuda:99", devices),
    ],
)
def test_a_wrong_variable_is_named(monkeypatch, variable, value, read):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UserError, match=f"{variable} is '{value}'"):
        read()


def test_weights_that_cannot_be_downloaded_come_from_a_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    local = tmp_path / "absent.tag.safetensors"
    with pytest.raises(UserError, match=f"could not be downloaded.*save it as {local}"):
        find_weights("absent.tag", tmp_path)
    local.touch()
    assert find_weights("absent.tag", tmp_path) == local
