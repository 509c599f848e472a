"""Loading published weights, played by torchvision's networks at random initialisation."""

import pytest
import torch
import torchvision
from torchvision.transforms.functional import normalize

from tests.models.networks import assert_close, build, clips, parse, pixels


def test_dilated_resnet_holds_the_stock_map_in_its_even_rows_and_columns():
    network = build(pixels(2, 112), name="refeip", attention="none").eval()
    stock = torchvision.models.resnet18().eval()
    network.load_pretrained(stock.state_dict())
    maps = []
    for layer in (network.gradcam_layer(), stock.layer4):
        layer.register_forward_hook(lambda module, inputs, output: maps.append(output))

    [clip] = clips(pixels(2, 112), 1)
    network(clip)
    frames = clip[0].permute(0, 3, 1, 2) / 255
    stock(normalize(frames, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))

    assert maps[0].shape == (2, 512, 7, 7)
    assert_close(maps[0][:, :, ::2, ::2], maps[1], 1e-4)


def test_missing_and_unknown_weights_are_errors():
    network = build(pixels(2, 48), name="refeip")
    state = dict(network.encoder.resnet.state_dict())
    with pytest.raises(RuntimeError, match="layer5"):
        network.load_pretrained(state | {"layer5.weight": torch.zeros(1)})
    del state["layer4.1.conv2.weight"]
    with pytest.raises(RuntimeError, match=r"layer4\.1\.conv2"):
        network.load_pretrained(state)


def test_a_network_without_published_weights_refuses_them():
    with pytest.raises(ValueError, match="no published weights"):
        build([(3, 5)], name="pooled").load_pretrained({})


@pytest.mark.parametrize(
    ("name", "source", "options"),
    [("s3d", "s3d", {}), ("swin_b", "swin3d_b", {}), ("i3d", "googlenet", {"init_weights": False})],
)
def test_video_baselines_take_torchvision_s_weights(name, source, options):
    weights = parse({"name": name, "pretrained": True}).pretrained_weights
    published = torchvision.models.get_weight(weights.removeprefix("torchvision/"))
    assert published in torchvision.models.get_model_weights(source)

    network = build(pixels(8, 64), name=name)
    state = torchvision.models.get_model(source, **options).state_dict()
    network.load_pretrained(state)
    for key, loaded in network.trunk.state_dict().items():
        inflated = loaded.ndim > state[key].ndim
        assert torch.allclose(loaded.sum(2) if inflated else loaded, state[key]), key
