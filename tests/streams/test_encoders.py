import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import timm
import torch

from engagement import UserError
from engagement.datasets.demo import render_demo
from engagement.datasets.settings import DemoSettings
from engagement.runtime.weights import find_weights
from engagement.streams.encoders import timm_bfloat16
from engagement.streams.encoders.timm import TimmEncoder
from engagement.streams.encoders.timm_torch import Backbone, TorchRunner
from engagement.streams.feeder import Feeder
from engagement.streams.stream import Stream
from engagement.video.footage import Footage
from tests.projects import BACKBONE, REPOSITORY

PAPER = "tf_efficientnetv2_s.in21k_ft_in1k"
TIMES_S = np.array([0.0, 1.0, 1.0])


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    render_demo(folder, DemoSettings())
    return min(folder.rglob("*.mp4"))


@pytest.fixture(autouse=True)
def _float32(monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_PRECISION", "float32")


@pytest.fixture
def _bfloat16(monkeypatch):
    if not timm_bfloat16.has_native_bfloat16():
        pytest.skip("this processor has no bfloat16")
    monkeypatch.delenv("ENGAGEMENT_PRECISION")


def stream_of(backbone, size, weights_folder=None, **options):
    stream = Stream(frames=3, crop="none", size=size, backbone=backbone, **options)
    return stream.with_weights(weights_folder)


def backbone_of(*arguments, **options):
    stream = stream_of(*arguments, **options)
    return Backbone(stream.encoder, stream)


def encode(video, stream):
    return stream.encode(Footage(video), TIMES_S, None)


def cosines(ours, theirs):
    return torch.cosine_similarity(torch.from_numpy(ours).float(), theirs)


def normalise(network, pixels):
    mean, std = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    return ((torch.from_numpy(pixels) / 255 - mean) / std).permute(0, 3, 1, 2)


def load_timm(name, **options):
    downloaded = {"file": str(find_weights(name)), "custom_load": False}
    return timm.create_model(name, True, pretrained_cfg_overlay=downloaded, **options).eval()


@torch.no_grad()
def plain_timm(name, pixels, **options):
    network = load_timm(name, num_classes=0, **options)
    batch = normalise(network, pixels)
    return network(batch), network.forward_features(batch)


def test_stored_features_are_plain_float32_timm_s(video):
    features = encode(video, stream_of(PAPER, 224))
    expected, _ = plain_timm(PAPER, encode(video, stream_of(None, 224)))
    assert (features.shape, features.dtype) == ((3, 1280), np.float16)
    assert cosines(features, expected).min() >= 0.9999


@pytest.mark.usefixtures("_bfloat16")
def test_bfloat16_agrees_in_any_light_batch_and_thread(video, monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_WORKERS", "2")
    stream = stream_of(PAPER, 224)
    encoder = TimmEncoder(stream.encoder, stream)
    assert encoder.made_on == "cpu, bfloat16"
    frame = encode(video, stream_of(None, 224))[0]
    pixels = np.stack([(frame * gain).astype(np.uint8) for gain in (1, 0.2, 0.06, 0.02, 0)])
    features = encoder.feeder.run(pixels)
    assert 0.999 <= cosines(features, plain_timm(PAPER, pixels)[0]).min() < 0.99999
    with ThreadPoolExecutor(2) as pool:
        apart = list(pool.map(encoder.feeder.run, [pixels[:0:-1], pixels[:1]]))
    assert np.array_equal(np.concatenate(apart)[::-1], features)


@pytest.mark.parametrize("cause", ["request", "processor", "trial"])
def test_a_backbone_gets_float32(video, monkeypatch, request, cause):
    if cause == "trial":
        request.getfixturevalue("_bfloat16")  # in which B0 strays too far in dim light
    else:
        monkeypatch.setenv("ENGAGEMENT_PRECISION", "float32" if cause == "request" else "auto")
        module = "engagement.streams.encoders.timm"
        monkeypatch.setattr(f"{module}.has_native_bfloat16", lambda: cause == "request")
    stream = stream_of(*((BACKBONE, 32) if cause == "trial" else (PAPER, 224)))
    encoder = TimmEncoder(stream.encoder, stream)
    pixels = encode(video, stream_of(None, stream.size))[:1]
    expected, _ = plain_timm(stream.encoder.backbone, pixels)
    assert encoder.made_on == "cpu, float32"
    assert cosines(encoder.feeder.run(pixels), expected).min() > 0.99999


def test_an_unknown_precision_is_refused(monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_PRECISION", "half")
    stream = stream_of(BACKBONE, 32)
    with pytest.raises(UserError, match="ENGAGEMENT_PRECISION is 'half'"):
        TimmEncoder(stream.encoder, stream)


class Residual(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Conv2d(16, 1, 1)

    def forward(self, batch):
        return batch + self.layer(batch)


@pytest.mark.filterwarnings("ignore")
def test_a_model_is_split_once_it_is_condensed_and_outside_any_shortcut():
    widen, narrow = torch.nn.Conv2d(3, 16, 1), torch.nn.Conv2d(16, 2, 1)
    network = torch.nn.Sequential(widen, Residual(), narrow, torch.nn.Tanh()).eval()
    model = torch.onnx.export(network, (torch.zeros(1, 3, 8, 8),)).model_proto
    halves = map(onnx.load_from_string, timm_bfloat16.split(model.SerializeToString()))
    operators = [[node.op_type for node in half.graph.node] for half in halves]
    assert operators == [["Conv", "Conv", "Add", "Conv"], ["Tanh"]]


@pytest.mark.parametrize(
    ("code", "is_imported"),
    [
        ("import openvino", True),  # shows that the stand-in would notice
        ("import engagement, openvino", False),  # as LiteRT does on Windows
        ("import engagement.streams.encoders.timm_bfloat16 as m; m.has_native_bfloat16()", False),
    ],
)
def test_openvino_s_telemetry_is_never_imported(tmp_path, code, is_imported):
    (tmp_path / "openvino_telemetry.py").write_text("print('imported'); raise ImportError")
    folders = tmp_path, REPOSITORY / "src", os.environ.get("PYTHONPATH", "")
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    printed = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert ("imported" in printed) == is_imported


def test_a_grid_adds_the_means_of_a_transformer_s_patches(video):
    name = "vit_small_patch14_dinov2.lvd142m"
    features = encode(video, stream_of(name, 70, grid=2))
    pooled, tokens = plain_timm(name, encode(video, stream_of(None, 70)), img_size=70)
    top_right = tokens[:, 1:].unflatten(1, (5, 5))[:, :3, 2:].mean((1, 2))
    assert features.shape == (3, 5 * 384)
    assert cosines(features[:, :384], pooled).min() >= 0.9999
    assert cosines(features[:, 768:1152], top_right).min() >= 0.9999


@pytest.mark.parametrize(
    ("device", "name", "size", "least"),
    [
        ("cpu", BACKBONE, 64, 0.9999),
        pytest.param("cuda:0", PAPER, 224, 0.999, marks=pytest.mark.gpu),
    ],
)
def test_the_gpu_runner_agrees_with_timm_in_any_batch(video, device, name, size, least):
    pixels = encode(video, stream_of(None, size))
    runner = TorchRunner(backbone_of(name, size), device, batch_size=4)
    assert cosines(runner(list(pixels)), plain_timm(name, pixels)[0]).min() >= least
    assert np.array_equal(runner([pixels[0]]), runner(list(pixels))[:1])


def test_the_gpu_runner_survives_little_memory_and_bad_float16():
    runner = TorchRunner(backbone_of(BACKBONE, 32), "cpu", batch_size=8)

    def small_card(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return batch[:, 0, 0].float() * (np.nan if torch.is_autocast_enabled("cpu") else 1)

    runner._encoder, runner._half = small_card, True
    pictures = [np.full((32, 32, 3), number, np.uint8) for number in range(7)]
    assert runner(pictures)[:, 0].tolist() == list(range(7))
    assert runner.batch_size == 2


def test_a_layer_ends_the_backbone_early(video):
    pixels = encode(video, stream_of(None, 64))
    features = TorchRunner(backbone_of(BACKBONE, 64, layer=3), "cpu", batch_size=3)(list(pixels))
    stages = load_timm(BACKBONE, features_only=True)
    with torch.no_grad():
        expected = stages(normalise(stages, pixels))[2].mean((2, 3))
    assert cosines(features, expected).min() >= 0.9999
    with pytest.raises(UserError, match="has 5 layers"):
        TorchRunner(backbone_of(BACKBONE, 64, layer=6), "cpu")


def test_a_file_that_is_not_the_weights_is_named(video, tmp_path):
    (tmp_path / f"{BACKBONE}.safetensors").write_bytes(b"<html>")
    with pytest.raises(UserError, match=f"{tmp_path}.* does not load as {BACKBONE}"):
        encode(video, stream_of(BACKBONE, 32, weights_folder=tmp_path))


class Tiny(torch.nn.Module):
    """Takes (batch, channels, size, size), or the same with the channels last."""

    def __init__(self, channels, channels_last):
        super().__init__()
        self.layer, self.channels_last = torch.nn.Conv2d(channels, 6, 16, 16), channels_last

    def forward(self, batch):
        return self.layer((batch.permute(0, 3, 1, 2) if self.channels_last else batch).float())


def onnx_stream(folder, size=32, **encoder):
    encoder = {"name": "onnx", "file": "tiny.onnx", **encoder}
    return Stream(frames=3, crop="none", size=size, encoder=encoder).with_weights(folder)


SCALE = {"mean": [0.4, 0.5, 0.6], "std": [0.2, 0.25, 0.3]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["rgb", "bgr", "grey", "uint8"])
def test_any_onnx_file_gives_what_its_network_gives(video, tmp_path, kind):
    pixels = torch.from_numpy(encode(video, stream_of(None, 32)))
    settings = {"rgb": SCALE, "bgr": SCALE | {"channels": "bgr"}, "uint8": {}}
    settings["grey"] = {"mean": [0.5], "std": [0.25]}
    batch = {
        "bgr": pixels.flip(3),
        "grey": (pixels * torch.tensor([0.299, 0.587, 0.114])).sum(3, True).round(),
    }.get(kind, pixels)
    if kind != "uint8":
        mean, std = (torch.tensor(settings[kind][name]) for name in ("mean", "std"))
        batch = ((batch / 255 - mean) / std).permute(0, 3, 1, 2)
    torch.manual_seed(0)
    network = Tiny(1 if kind == "grey" else 3, kind == "uint8").eval()
    shapes = ({0: "batch"},) if kind == "rgb" else None  # the others take one picture at a time
    example = batch[: 2 if shapes else 1]
    torch.onnx.export(network, (example,), tmp_path / "tiny.onnx", dynamic_shapes=shapes)
    stream = onnx_stream(tmp_path, **settings[kind])
    expected = network(batch).detach().flatten(1).numpy()
    assert encode(video, stream) == pytest.approx(expected, rel=2e-3, abs=2e-3)

    if kind == "rgb":
        for wrong, message in (
            ({}, "give the `mean` and `std`"),
            (SCALE | {"size": 48}, "48-pixel"),
        ):
            with pytest.raises(UserError, match=message):
                encode(video, onnx_stream(tmp_path, **wrong))
        tensors = tmp_path / "tiny.onnx.data"
        tensors.write_bytes(tensors.read_bytes()[::-1])
        assert onnx_stream(tmp_path, **SCALE).weights_sha256 != stream.weights_sha256
        (tmp_path / "tiny.onnx").write_text("<html>")
        with pytest.raises(UserError, match="is no ONNX file"):
            onnx_stream(tmp_path)


@pytest.mark.gpu
def test_an_onnx_file_agrees_with_timm_on_a_gpu(video, tmp_path):
    if "CUDAExecutionProvider" not in pytest.importorskip("onnxruntime").get_available_providers():
        pytest.skip("onnxruntime-gpu is not installed")
    (tmp_path / "tiny.onnx").write_bytes(backbone_of(BACKBONE, 64).export(4))
    with warnings.catch_warnings(action="error"):  # such as that it fell back on the CPU
        features = encode(video, onnx_stream(tmp_path, 64))
    assert (
        cosines(features, plain_timm(BACKBONE, encode(video, stream_of(None, 64)))[0]).min() > 0.999
    )


class Doubling:
    batch_size = 8

    def __init__(self):
        self.batches, self.may_run = [], threading.Event()

    def __call__(self, pictures):
        self.may_run.wait()
        self.batches.append(len(pictures))
        return 2 * np.stack(pictures)


def test_batches_span_clips_and_repeats_run_once():
    runner = Doubling()
    feeder = Feeder([runner])
    clips = [[np.array(3 * clip + frame) for frame in range(3)] for clip in range(5)]
    results = [feeder.submit([*frames, frames[-1]]) for frames in clips]
    runner.may_run.set()
    assert [row.result() for row in results[4]] == [24, 26, 28, 28]
    assert sum(runner.batches) == 15
    assert max(runner.batches) > 3


@pytest.mark.parametrize("name", [BACKBONE, "vit_small_patch14_dinov2.lvd142m"])
@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_a_picture_s_features_do_not_depend_on_its_batch(monkeypatch, name, precision):
    monkeypatch.setenv("ENGAGEMENT_PRECISION", precision)
    stream = stream_of(name, 42, layer=2)
    runner = TimmEncoder(stream.encoder, stream).feeder.run
    first, second = np.random.default_rng(0).integers(0, 256, (2, 42, 42, 3), np.uint8)
    pair = runner([first, second])
    assert np.array_equal(runner([second, first]), pair[::-1])
    assert np.array_equal(runner([second]), pair[1:])
    assert not np.array_equal(*pair)


def test_decoding_waits_for_a_slow_backbone():
    runner, made = Doubling(), []
    pictures = (made.append(number) or np.array(number) for number in range(500))
    producer = threading.Thread(target=Feeder([runner]).submit, args=(pictures,))
    producer.start()
    producer.join(0.3)
    waiting = len(made)
    runner.may_run.set()
    producer.join()
    assert waiting <= 25 < len(made)


def test_a_backbone_s_error_reaches_the_clip():
    runner = Doubling()
    runner.may_run.set()
    with pytest.raises(TypeError):
        Feeder([runner]).submit([np.array(None)])[0].result()
