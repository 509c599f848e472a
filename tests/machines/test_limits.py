"""Open files, silent servers, full disks and little memory."""

import errno
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import h5py
import numpy as np
import pytest
import timm
import torch
from huggingface_hub.constants import HF_HUB_CACHE
from safetensors.torch import load_file

from engagement import UserError
from engagement.pipeline import memory
from engagement.pipeline.params import Params
from engagement.pipeline.project import dvc
from engagement.recordings.extraction import _attributes
from engagement.runtime import weights
from engagement.runtime.errors import exit_on_user_error
from engagement.store.cache import Cache
from engagement.store.shards import ClipName, ClipStore, write_store
from tests.projects import BACKBONE, REPOSITORY

CLIP = ClipName("a")


@pytest.fixture
def shard(tmp_path):
    write_store(tmp_path / "store", {CLIP: "key"}, lambda _: {"features": np.ones(2)})
    return next(tmp_path.glob("store/*.h5"))


@pytest.mark.parametrize("options", [{}, {"locking": False}, {"mode": "r+"}])
def test_a_file_that_is_open_in_h5py_is_read(shard, options):
    with h5py.File(shard, **options):
        assert ClipStore([shard])[CLIP]["features"].tolist() == [1, 1]
        assert "format_version" in _attributes(shard)


def test_h5py_opens_a_shard_that_is_being_read(shard):
    store = ClipStore.open(shard.parent)
    features = store[CLIP]["features"]
    with h5py.File(shard) as opened:
        assert np.array_equal(opened["features"][0], features)


def test_a_damaged_shard_names_the_command_that_restores_it(shard):
    shard.write_bytes(b"")
    for read in (lambda: ClipStore.open(shard.parent), lambda: ClipStore([shard])):
        with pytest.raises(UserError, match="dvc checkout --force"):
            read()


@pytest.fixture
def nothing_cached(monkeypatch, tmp_path):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path))
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(weights, "_cached", lambda _: None)


def test_timm_is_asked_where_weights_are(nothing_cached, monkeypatch):
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", Mock())
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *place: "/".join(place))
    found = weights.find_weights("rdnet_tiny.nv_in1k")
    assert found == Path("naver-ai/rdnet_tiny.nv_in1k/model.safetensors")


def test_weights_in_another_format_are_converted_once(nothing_cached, monkeypatch):
    monkeypatch.setattr(timm, "create_model", create := Mock(return_value=torch.nn.Linear(2, 2)))
    first, second = (weights.find_weights("legacy_seresnet18.in1k") for _ in range(2))
    assert (first, create.call_count) == (second, 1)
    assert torch.equal(load_file(first)["weight"], create.return_value.weight)


def test_cached_weights_are_found_without_torch(monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
    weights.find_weights(BACKBONE)
    check = f"import sys, {weights.__name__} as w; w.find_weights({BACKBONE!r}); "
    check += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("name", [BACKBONE, "torchvision/S3D_Weights.KINETICS400_V1"])
def test_a_server_that_never_answers_is_asked_once(nothing_cached, monkeypatch, name):
    from torchvision.models.video import S3D_Weights

    assert weights.TIMEOUT_S <= 25
    monkeypatch.setattr(weights, "TIMEOUT_S", 0.2)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/model.safetensors"
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_: url)
        monkeypatch.setattr(S3D_Weights.KINETICS400_V1.value, "url", url)
        started = time.monotonic()
        with pytest.raises(UserError, match=r"Timeout.*on another machine and save it as"):
            weights.find_weights(name)
    assert time.monotonic() - started < 10


@pytest.mark.parametrize("number", [errno.EROFS, errno.EACCES])
def test_a_read_only_home_names_the_variables(nothing_cached, monkeypatch, number):
    refuse = Mock(side_effect=OSError(number, "Not allowed", "/home/a/.cache"))
    monkeypatch.setattr(Path, "mkdir", refuse)
    with pytest.raises(UserError, match="Set ENGAGEMENT_CACHE"):
        Cache("faces").write("key", {})
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse)
    with pytest.raises(UserError, match="Set HF_HOME"):
        weights.find_weights(BACKBONE)


def test_a_full_disk_names_the_lock_that_it_can_corrupt(monkeypatch, tmp_path):
    with pytest.raises(SystemExit, match=r"Free some space.*rwlock"), exit_on_user_error():
        raise OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr(subprocess, "run", Mock())
    (tmp_path / ".dvc/tmp").mkdir(parents=True)
    for content, ending in (("{}", r"above\.$"), ("", "rwlock corrupted, delete")):
        (tmp_path / ".dvc/tmp/rwlock").write_text(content)
        with pytest.raises(UserError, match=ending):
            dvc.repro(cwd=tmp_path)


@pytest.fixture
def params(monkeypatch):
    monkeypatch.setattr(memory, "memory_bytes", lambda: 4 * 10**9)
    monkeypatch.setenv("ENGAGEMENT_DEVICE", "cpu")
    params = Params(REPOSITORY / "params.yaml")
    params.values["preset"] = "paper"
    params.values["presets"]["paper"]["backbone"] = BACKBONE
    return params


def test_a_stream_too_large_for_its_workers_is_refused(params, monkeypatch):
    params.values["streams"]["face_crops"].update(frames=300, size=1024)
    del params.values["models"]["refeip"]
    memory.check_memory(params)
    monkeypatch.setenv("ENGAGEMENT_WORKERS", "8")
    with pytest.raises(UserError, match=r"streams\.face_crops needs at least 15\.1 GB.*WORKERS"):
        memory.check_memory(params)


@pytest.mark.parametrize(
    ("model", "section", "change"),
    [
        ("vibed_lstm", "network.temporal", {"hidden": 100_000}),
        ("vibed_lstm", "network", {"temporal": {"name": "modern_tcn", "projection": None}}),
        ("refeip", "training", {"batch_size": 256}),
    ],
)
def test_a_network_too_large_is_refused(params, model, section, change):
    memory.check_memory(params)
    params.look_up(f"models.{model}.{section}").update(change)
    with pytest.raises(UserError, match=rf"models\.{model} needs at least"):
        memory.check_memory(params)
