import pytest
import torch
from torch import nn

from engagement.models.head import HEADS
from engagement.models.heads.modern_tcn import Block, GroupedPointwise, ModernTcnSettings
from engagement.models.heads.transformers import EncoderLayer, TokenLinear, TransformerSettings
from tests.models.networks import assert_close, build, clips

SHAPES = [(7, 5)]


def temporal(name, **options):
    return build(SHAPES, name="vibed", temporal={"name": name, **options}).temporal[0].eval()


@pytest.mark.parametrize("name", [name for name in HEADS.names() if name != "mean"])
def test_frame_order_matters(name):
    network, [sequence] = temporal(name), clips(SHAPES, 2)
    assert (network(sequence) - network(sequence.flip(1))).abs().max() > 1e-3


@pytest.mark.parametrize("name", ["tcn", "ckcnn"])
def test_convolutions_are_causal(name):
    convolution = next(iter(temporal(name).blocks)).body[0]
    if name == "ckcnn":  # its GroupNorm spans the clip
        convolution = convolution[0]
    series = torch.randn(1, 5, 7, requires_grad=True)
    convolution(series)[:, :, 3].sum().backward()
    assert series.grad[0].any(0).tolist() == [True] * 4 + [False] * 3


def test_patchtst_reads_the_last_frame_when_patches_do_not_fit_evenly():
    [sequence] = clips(SHAPES, 1)
    temporal("patchtst")(sequence.requires_grad_()).square().sum().backward()
    assert sequence.grad[0].any(1).tolist() == [False] + [True] * 6


def test_global_attention_weighs_states_by_their_product_with_the_last():
    network, [sequence] = temporal("lstm", hidden=6, global_attention=True), clips(SHAPES, 1)
    states = network.layers[0](sequence)[0][0]
    assert_close(network(sequence)[0], (states @ states[-1]).softmax(0) @ states)


def test_encoder_layer_equals_torch_s():
    torch.manual_seed(0)
    settings = TransformerSettings(width=16, heads=4, feed_forward=24, dropout=0)
    ours = EncoderLayer(settings, nn.LayerNorm, nn.ReLU)
    theirs = nn.TransformerEncoderLayer(16, 4, 24, dropout=0, batch_first=True)
    for mine, reference in [
        (ours.attention, theirs.self_attn),
        (ours.feed_forward, nn.Sequential(theirs.linear1, theirs.linear2)),
    ]:
        for target, source in zip(mine.parameters(), reference.parameters(), strict=True):
            target.data = source.data
    tokens = torch.randn(16, 5, 16, requires_grad=True)
    outputs = [layer(tokens) for layer in (ours, theirs)]
    assert_close(*outputs)
    assert_close(*(torch.autograd.grad(output[..., 0].sum(), tokens) for output in outputs))


@pytest.mark.parametrize(
    "shape", [(1, 1, 1, 1), (1, 1, 5, 3), (1, 7, 1, 4), (3, 5, 16, 1), (4, 9, 33, 70)]
)
@pytest.mark.parametrize("input_learns", [True, False])
def test_token_linear_has_the_outputs_and_gradients_of_torch_s(shape, input_learns, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr("engagement.models.heads.transformers.is_amd", lambda: True)
    torch.manual_seed(0)
    batch, count, inputs, outputs = shape
    layer = TokenLinear(inputs, outputs)
    tokens = torch.randn(inputs, count, batch).permute(2, 1, 0).requires_grad_(input_learns)
    learning = [tokens] * input_learns + list(layer.parameters())
    results = [layer(tokens), nn.Linear.forward(layer, tokens)]
    assert_close(*results)
    for loss in (lambda result: result.sin().sum(), torch.sum):  # the second's has zero strides
        assert_close(*(torch.autograd.grad(loss(r), learning, retain_graph=True) for r in results))


def test_modern_tcn_block_equals_its_form_as_grouped_convolutions():
    def convolve(layers, series):
        for layer in layers:
            if isinstance(layer, GroupedPointwise):
                weight, groups = layer.weight.flatten(0, 1)[:, :, None], len(layer.weight)
                series = nn.functional.conv1d(series, weight, layer.bias.flatten(), groups=groups)
            else:
                series = layer(series)
        return series

    torch.manual_seed(0)
    block = Block(ModernTcnSettings(width=4, feed_forward_ratio=2, dropout=0), variables=3)
    embedded = torch.randn(2, 3, 4, 7)
    series = block.norm(block.depthwise(embedded.view(2, 12, 7)).view(6, 4, 7)).view(2, 12, 7)
    series = convolve(block.within_variables, series).view(2, 3, 4, 7).transpose(1, 2)
    series = convolve(block.across_variables, series.reshape(2, 12, 7))
    assert_close(block(embedded), embedded + series.view(2, 4, 3, 7).transpose(1, 2))
