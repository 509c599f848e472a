"""What must hold for every registered network."""

from typing import get_args

import pytest
import safetensors.torch
import torch
from torch.nn.functional import cross_entropy

from engagement.models.head import HEADS
from engagement.models.layers.attention import Attention
from engagement.models.network import NETWORKS
from tests.models.networks import assert_close, build, clips, parse, pixels

FEATURES = [(7, 10), (6, 12)]
ENCODER = {"width": 16, "heads": 2, "feed_forward": 16}
NARROW_TEMPORAL = {
    "lstm": {"hidden": 16},
    "transformer": ENCODER,
    "patchtst": ENCODER,
    "tcn": {"width": 16, "blocks": 3},
    "modern_tcn": {"width": 4},
}


def narrow(name, **options):
    return {"name": name, **NARROW_TEMPORAL.get(name, {}), **options}


def case(label, **settings):
    """The settings with the smallest pixel input that they accept, of two frames at least."""
    record = parse(settings)
    smallest = pixels(max(record.fewest_frames, 2), record.smallest_size)
    return pytest.param(settings, smallest if record.reads == "pixels" else FEATURES, id=label)


CASES = [
    *(
        case(name, name=name, **({"hidden": 512, "dropout": 0} if name == "c3d" else {}))
        for name in NETWORKS.names()
        if name not in ("vibed", "refeip")
    ),
    *(
        case(f"{name}-{temporal}", name=name, temporal=narrow(temporal))
        for name in ("vibed", "refeip")
        for temporal in HEADS.names()
    ),
    *(
        case(f"refeip-{attention}", name="refeip", attention=attention, temporal=narrow("lstm"))
        for attention in get_args(Attention)
        if attention != "lka"
    ),
    case("refeip-bare", name="refeip", fowd=False, fae=False, temporal=narrow("lstm")),
    case("vibed-ga", name="vibed", temporal=narrow("lstm", layers=2, global_attention=True)),
    case("vibed-token", name="vibed", temporal=narrow("transformer", class_token=True)),
]


@pytest.mark.parametrize(("settings", "shapes"), CASES)
def test_contract(settings, shapes):
    if settings["name"] == "s3d":
        # On its smallest input, an untrained S3D amplifies float32 rounding to 2e-5.
        shapes = pixels(16, 112)
    network = build(shapes, classes=3, **settings)
    batch = clips(shapes, 3)

    # A lone clip, as at the end of an epoch. It also gives FAE's rate a past to weigh.
    assert network(*clips(shapes, 1, seed=1)).shape == (1, 3)
    for name, parameter in network.named_parameters():
        if name.endswith("attention.scale"):  # starts at zero, which hides its GroupNorm
            torch.nn.init.ones_(parameter)
    cross_entropy(network(*batch), torch.arange(3)).backward()
    for name, parameter in network.named_parameters():
        assert parameter.grad.sum().isfinite(), name
        # A bias just before a BatchNorm has no effect, so its gradient may be exactly zero.
        assert parameter.grad.any() or name.endswith("bias"), name
    network.zero_grad()

    network.recompute_statistics([clips(shapes, 8, seed=2)])
    with torch.no_grad():
        scores = network.eval()(*batch).softmax(1)
        alone = torch.cat([network(*(stream[[i]] for stream in batch)) for i in range(3)])
        assert_close(alone.softmax(1), scores)
        assert not torch.equal(scores[0], scores[1])

        saved = safetensors.torch.save(network.state_dict())
        loaded = build(shapes, classes=3, seed=1, **settings)
        loaded.load_state_dict(safetensors.torch.load(saved))
        assert torch.equal(loaded.eval()(*batch).softmax(1), scores)


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "shapes"), CASES)
def test_fits_a_small_batch(settings, shapes):
    network = build(shapes, **settings)
    batch, labels = clips(shapes, 4), torch.arange(4)
    # Deep trunks need small steps; the few layers after them would take too long at that rate.
    groups = [
        {"params": part.parameters(), "lr": 3e-5 if name in ("encoder", "trunk") else 3e-3}
        for name, part in network.named_children()
    ]
    optimiser = torch.optim.Adam(groups, fused=True)
    for _ in range(100):
        losses = cross_entropy(network(*batch), labels, reduction="none")
        if losses.max() < 0.5:
            break
        optimiser.zero_grad()
        losses.mean().backward()
        optimiser.step()
    network.recompute_statistics([batch])
    assert torch.equal(network.eval()(*batch).argmax(1), labels)
