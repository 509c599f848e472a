"""Parameter counts at the papers' inputs and four classes."""

import pytest
import torch

from engagement.models.layers.attention import ATTENTIONS
from tests.models.networks import build, count_parameters, pixels

FEATURES, CROPS = [(60, 1280)] * 2, pixels(16, 112)
BARE = {"name": "refeip", "fowd": False, "fae": False}


@pytest.fixture(autouse=True)
def _without_memory():
    with torch.device("meta"):
        yield


@pytest.mark.parametrize(
    ("settings", "shapes", "expected"),
    [
        ({"name": "vibed", "temporal": {"name": "lstm"}}, FEATURES, 19_941_892),
        ({"name": "vibed", "temporal": {"name": "transformer"}}, FEATURES, 37_274_116),
        ({"name": "pooled"}, FEATURES, 20_484),
        ({"name": "refeip"}, CROPS, 14_285_897),
        (BARE | {"attention": "none"}, CROPS, 48_728_900),
        (BARE, CROPS, 49_018_180),
        ({"name": "resnet_temporal", "temporal": {"name": "lstm"}}, CROPS, 11_276_388),
        ({"name": "resnet_temporal", "temporal": {"name": "tcn"}}, CROPS, 12_950_756),
        ({"name": "c3d"}, CROPS, 78_012_164),
        ({"name": "i3d"}, CROPS, 12_291_364),
        ({"name": "s3d"}, CROPS, 7_914_148),
        ({"name": "swin_b"}, CROPS, 87_643_084),
    ],
    ids=str,
)
def test_whole_networks(settings, shapes, expected):
    assert count_parameters(build(shapes, **settings)) == expected


def test_parts_of_the_default_networks():
    assert count_parameters(build(FEATURES, name="vibed").head) == 1_051_140
    refeip = build(CROPS, name="refeip")
    assert count_parameters(refeip.encoder.resnet) == 11_176_512
    assert count_parameters(refeip.encoder.pooling) == 1_028
    assert count_parameters(refeip.affinity) == 1
    assert [count_parameters(block) for block in refeip.temporal.blocks] == [1_285_568] * 2
    assert refeip.temporal.outputs == 61_952


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lstm", 129_028),
        ("tcn", 1_848_964),
        ("ckcnn", 224_100),
        ("patchtst", 460_932),
        ("modern_tcn", 2_819_076),
    ],
)
def test_refeip_temporal_networks_with_their_classifier(name, expected):
    network = build(CROPS, name="refeip", temporal={"name": name})
    assert count_parameters(network.temporal) + count_parameters(network.classifier) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("lka", 289_280), ("van", 301_568), ("se", 33_312), ("shuffle", 24)]
)
def test_attention(name, expected):
    assert count_parameters(ATTENTIONS[name](512)) == expected


@pytest.mark.parametrize(
    ("options", "size", "length"),
    [
        ({"fowd_kernel": 8}, 112, 196),
        ({"fowd_kernel": 16}, 112, 169),
        ({"fowd_kernel": 24}, 112, 144),
        ({"fowd_kernel": 32}, 112, 121),
        ({"fowd_kernel": 40}, 112, 100),
        ({"fowd_kernel": 48}, 112, 81),
        ({"dilated": False}, 112, 25),
        ({"dilated": False}, 224, 121),
    ],
    ids=str,
)
def test_fowd_length(options, size, length):
    assert build(pixels(16, size), name="refeip", **options).encoder.pooling.outputs == length


@pytest.mark.parametrize("kernel", range(1, 8))
def test_kernel_sweep(kernel):
    classifier = 512 * (8 - kernel) ** 2 * 4 + 4
    network = build(CROPS, name="kernel_sweep", kernel=kernel)
    assert count_parameters(network) == 11_176_512 + kernel**2 + classifier
