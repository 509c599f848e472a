from pathlib import Path

import pytest
import torch
from pydantic import ValidationError
from ruamel.yaml import YAML

from engagement.models.network import NETWORKS
from tests.models.networks import build, parse, pixels

STUDIES = sorted((Path(__file__).parents[2] / "studies").glob("*.yaml"))


@pytest.mark.parametrize("name", NETWORKS.names())
def test_settings_survive_json(name):
    settings = parse({"name": name})
    assert parse(settings.model_dump(mode="json")) == settings


def test_a_given_size_overrides_the_network_s_default():
    temporal = {"name": "lstm", "hidden": 7, "projection": None}
    settings = parse({"name": "resnet_temporal", "temporal": temporal})
    assert (settings.temporal.hidden, settings.temporal.projection) == (7, None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "vibd"}, "vibd"),
        ({"name": "vibed", "temporal": {"name": "lstm", "hiden": 8}}, "hiden"),
        ({"name": "vibed", "temporal": {"hidden": 8}}, "name"),
        ({"name": "vibed", "temporal": {"name": "lstm", "hidden": 0}}, "greater than 0"),
        ({"name": "vibed", "temporal": {"name": "transformer", "width": 1028}}, "multiple of"),
        ({"name": "vibed", "head_dropout": 1}, "less than 1"),
        ({"name": "refeip", "temporal": {"name": "modern_tcn", "large_kernel": 12}}, "odd"),
        ({"name": "refeip", "temporal": {"name": "modern_tcn", "large_kernel": 3}}, "order"),
        ({"name": "refeip", "fae_rate": 0}, "greater than 0"),
        ({"name": "pooled", "statistics": []}, "at least one"),
        ({"name": "pooled", "statistics": ["mean", "mean"]}, "each once"),
        ({"name": "c3d", "pretrained": True}, "pretrained"),
    ],
    ids=str,
)
def test_impossible_settings_are_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        parse(settings)


@pytest.mark.parametrize(
    ("settings", "shapes", "message"),
    [
        ({"name": "vibed"}, [], "at least one stream"),
        ({"name": "vibed"}, pixels(16, 112), "reads features"),
        ({"name": "vibed", "temporal": {"name": "patchtst"}}, [(60, 8), (5, 8)], "6 frames"),
        ({"name": "refeip"}, [(16, 1280)], "reads pixels"),
        ({"name": "refeip"}, pixels(16, 112) * 2, "exactly one stream"),
        ({"name": "refeip"}, pixels(1, 112), "2 frames"),
        ({"name": "refeip"}, pixels(16, 32), "33 pixels"),
        ({"name": "kernel_sweep", "kernel": 8}, pixels(16, 112), "113 pixels"),
        ({"name": "c3d"}, pixels(8, 112), "16 frames"),
        ({"name": "s3d"}, pixels(16, 32), "64 pixels"),
    ],
    ids=str,
)
def test_impossible_inputs_are_named(settings, shapes, message):
    with pytest.raises(ValueError, match=message):
        build(shapes, **settings)


def test_pretrained_weights_are_named_only_when_wanted():
    assert parse({"name": "refeip"}).pretrained_weights == "resnet18.tv_in1k"
    for settings in ({"name": "refeip", "pretrained": False}, {"name": "s3d"}, {"name": "vibed"}):
        assert parse(settings).pretrained_weights is None


def test_every_study_names_networks_that_can_be_built():
    assert STUDIES
    entries = {}
    for path in STUDIES:
        for name, entry in YAML(typ="safe").load(path)["models"].items():
            assert entries.setdefault(name, entry) == entry, f"{name} has two meanings"
    for name, entry in entries.items():
        if "network" in entry:
            shapes = pixels(16, 112) if entry["like"] == "refeip" else [(60, 1280)] * 2
            with torch.device("meta"):
                network = build(shapes, **entry["network"])
            assert sum(parameter.numel() for parameter in network.parameters()) < 1e8, name
