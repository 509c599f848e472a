import threading

import numpy as np
import pytest
import timm
import torch

from engagement import UserError
from engagement.datasets.demo import render_demo
from engagement.datasets.demo_settings import DemoSettings
from engagement.features.backbone import find_backbone
from engagement.features.extraction import record_features
from engagement.features.feeder import Feeder
from engagement.features.onnx_runner import OnnxRunner
from engagement.features.pixels import record_crops
from engagement.features.torch_runner import TorchRunner
from tests.projects import BACKBONE

PAPER = "tf_efficientnetv2_s.in21k_ft_in1k"
VIEW = {"times_s": np.array([0.0, 1.0, 1.0]), "boxes": None, "margin": 0.0, "recipe": None}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    render_demo(folder, DemoSettings())
    return min(folder.rglob("*.mp4"))


def cosines(ours, theirs):
    return torch.cosine_similarity(torch.from_numpy(ours).float(), theirs)


def normalise(network, pixels):
    mean, std = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    return ((torch.from_numpy(pixels) / 255 - mean) / std).permute(0, 3, 1, 2)


@torch.no_grad()
def plain_timm(name, pixels, **options):
    network = timm.create_model(name, pretrained=True, num_classes=0, **options).eval()
    batch = normalise(network, pixels)
    return network(batch), network.forward_features(batch)


def test_stored_features_are_plain_float32_timm_s(video):
    features = record_features(video, find_backbone(PAPER, 224), size=224, **VIEW)["features"]
    expected, _ = plain_timm(PAPER, record_crops(video, size=224, **VIEW)["pixels"])
    assert (features.shape, features.dtype) == ((3, 1280), np.float16)
    assert cosines(features, expected).min() >= 0.9999


def test_a_grid_adds_the_means_of_a_transformer_s_patches(video):
    name = "vit_small_patch14_dinov2.lvd142m"
    features = record_features(video, find_backbone(name, 70, grid=2), size=70, **VIEW)["features"]
    pooled, tokens = plain_timm(name, record_crops(video, size=70, **VIEW)["pixels"], img_size=70)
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
    pixels = record_crops(video, size=size, **VIEW)["pixels"]
    runner = TorchRunner(find_backbone(name, size), device, batch_size=4)
    assert cosines(runner(list(pixels)), plain_timm(name, pixels)[0]).min() >= least
    assert np.array_equal(runner([pixels[0]]), runner(list(pixels))[:1])


def test_the_gpu_runner_survives_little_memory_and_bad_float16():
    runner = TorchRunner(find_backbone(BACKBONE, 32), "cpu", batch_size=8)

    def small_card(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return batch[:, 0, 0].float() * (np.nan if torch.is_autocast_enabled("cpu") else 1)

    runner._encoder, runner._half = small_card, True
    pictures = [np.full((32, 32, 3), number, np.uint8) for number in range(7)]
    assert runner(pictures)[:, 0].tolist() == list(range(7))
    assert runner.batch_size == 2


def test_a_layer_ends_the_backbone_early(video):
    pixels = record_crops(video, size=64, **VIEW)["pixels"]
    features = TorchRunner(find_backbone(BACKBONE, 64, layer=3), "cpu", batch_size=3)(list(pixels))
    stages = timm.create_model(BACKBONE, pretrained=True, features_only=True).eval()
    with torch.no_grad():
        expected = stages(normalise(stages, pixels))[2].mean((2, 3))
    assert cosines(features, expected).min() >= 0.9999
    with pytest.raises(UserError, match="has 5 layers"):
        TorchRunner(find_backbone(BACKBONE, 64, layer=6), "cpu")


def test_a_file_that_is_not_the_weights_is_named(video, tmp_path):
    (tmp_path / f"{BACKBONE}.safetensors").write_bytes(b"<html>")
    with pytest.raises(UserError, match=f"{tmp_path}.* does not load as {BACKBONE}"):
        record_features(
            video, find_backbone(BACKBONE, 32, weights_folder=tmp_path), size=32, **VIEW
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
def test_a_picture_s_features_do_not_depend_on_its_batch(name):
    runner = OnnxRunner(find_backbone(name, 42, layer=2))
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
