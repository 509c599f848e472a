"""Choosing and surviving GPUs, which are mocked."""

from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from engagement import UserError
from engagement.runtime import devices
from engagement.runtime.errors import exit_on_user_error
from engagement.streams.encoders import onnx, timm, timm_torch
from engagement.streams.stream import Stream
from engagement.training import loop
from engagement.training.examples import Reader
from engagement.training.model import train_members
from engagement.training.settings import ModelSettings
from tests.projects import BACKBONE
from tests.training.generated import fold_of, levels, ordered_sequences

NO_KERNEL = "CUDA error: no kernel image is available"
OLD_DRIVER = "The NVIDIA driver on your system is too old"
PICTURE = np.zeros((32, 32, 3), np.uint8)


@pytest.fixture
def cards(monkeypatch):
    """A list to fill with each card's fault, or with None for one that works."""
    faults = []

    def compute_on(gpu):
        if fault := faults[int(gpu[5:])]:
            raise RuntimeError(f"{fault}\nAdvice for debugging")

    monkeypatch.setenv("ENGAGEMENT_DEVICE", "auto")
    monkeypatch.setattr(devices, "_choose", cache(devices._choose.__wrapped__))
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr(devices, "_compute_on", compute_on)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "NVIDIA L4")
    return faults


def test_a_card_that_fails_is_skipped_and_the_choice_is_said_once(cards, capsys):
    cards += [NO_KERNEL, None]
    assert devices.devices() == devices.devices() == ["cuda:1"]
    skipped, _, chosen = capsys.readouterr().err.splitlines()
    assert (skipped, chosen) == (f"Skipped cuda:0: {NO_KERNEL}", "Device: cuda:1 (NVIDIA L4)")


def test_only_auto_falls_back_on_the_cpu(cards, capsys, monkeypatch):
    cards += [OLD_DRIVER]
    assert devices.devices() == ["cpu"]
    assert capsys.readouterr().err.endswith("Device: cpu\n")
    monkeypatch.setenv("ENGAGEMENT_DEVICE", "cuda")
    with pytest.raises(UserError, match=OLD_DRIVER):
        devices.devices()


def test_a_torch_without_cuda_beside_a_driver_is_mentioned(cards, capsys, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert devices.devices() == ["cpu"]
    assert "built without CUDA" in capsys.readouterr().err


def test_a_device_that_works_passes_the_trial(monkeypatch):
    trial = devices._compute_on
    monkeypatch.setattr(devices, "_compute_on", lambda _: trial("cpu"))
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert devices._try_gpus("auto") == {"cuda:0": None}


def test_timm_records_the_card_and_a_fallback_from_float16(cards, monkeypatch):
    cards += [None]
    runner = timm_torch.TorchRunner

    def overflowing(batch):
        overflows = batch[0].any() and torch.is_autocast_enabled("cpu")
        return batch[:, 0, 0].float() * (np.nan if overflows else 1)

    def on_the_cpu(backbone, _):
        made = runner(backbone, "cpu", batch_size=1)
        made._encoder, made._half = overflowing, True
        return made

    monkeypatch.setattr(timm_torch, "TorchRunner", on_the_cpu)
    stream = Stream(frames=1, crop="none", size=32, backbone=BACKBONE).with_weights()
    encoder = timm.TimmEncoder(stream.encoder, stream)
    encoder.feeder.run([PICTURE])
    assert encoder.made_on == "NVIDIA L4, float16"
    encoder.feeder.run([PICTURE + 1])
    assert encoder.made_on == "NVIDIA L4, float16 or float32"


@pytest.mark.filterwarnings("ignore")
def test_onnx_records_where_it_really_ran(cards, monkeypatch, tmp_path):
    cards += [None]
    torch.onnx.export(torch.nn.Flatten(), (torch.from_numpy(PICTURE[None]),), tmp_path / "a.onnx")
    settings = {"name": "onnx", "file": "a.onnx"}
    stream = Stream(frames=1, crop="none", size=32, encoder=settings).with_weights(tmp_path)
    session = onnx.import_runtime().InferenceSession
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: [onnx.CUDA])
    monkeypatch.setattr("onnxruntime.InferenceSession", lambda file, *_: session(file))
    with pytest.warns(UserWarning, match="runs on the CPU"):
        assert onnx.OnnxEncoder(stream.encoder, stream).made_on.startswith("cpu, ")
    monkeypatch.setattr(session, "get_providers", lambda _: [onnx.CUDA])
    assert onnx.OnnxEncoder(stream.encoder, stream).made_on.startswith("NVIDIA L4, ")


def test_training_gives_up_its_kept_clips_when_memory_runs_out(monkeypatch, tmp_path):
    plain, fold = fold_of(*ordered_sequences(40), train=30)
    network = {"name": "vibed", "head_hidden": 8, "temporal": {"name": "lstm", "hidden": 8}}
    model = ModelSettings(streams=["a", "b"], network=network, training={"epochs": 3})
    train_epoch, keeping = loop.train_epoch, Reader(plain.sources, plain.device, 10**9)

    def train(reader, name):
        monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / name))
        return train_members(model, levels(), reader, [fold], [0], tmp_path / name, name)[0]

    def on_a_small_card(*arguments):
        if len(keeping._kept) == 40:
            raise torch.OutOfMemoryError
        return train_epoch(*arguments)

    monkeypatch.setattr(loop, "train_epoch", on_a_small_card)
    assert train(plain, "roomy") == train(keeping, "small")
    assert not keeping._kept


@pytest.mark.parametrize(
    "work",
    [
        lambda: torch.empty(2**60, dtype=torch.uint8),
        lambda: np.empty(2**60, np.uint8),
        Mock(side_effect=torch.OutOfMemoryError),
    ],
)
def test_memory_that_still_runs_out_gives_a_remedy(work):
    with pytest.raises(SystemExit, match="batch_size"), exit_on_user_error():
        work()


def test_a_bug_keeps_its_traceback():
    with pytest.raises(RuntimeError), exit_on_user_error():
        torch.ones(2) @ torch.ones(3)
