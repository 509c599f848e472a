import copy

import pytest
import torch
import torchvision
from torch.nn import functional

from engagement.models.layers.attention import DilatedDepthwise, ShuffleAttention
from engagement.models.layers.frames import FacialAffinity
from engagement.models.network import BATCH_NORMS
from tests.models.networks import assert_close, build, clips, count_parameters, pixels

SHAPES = pixels(4, 48)


@pytest.fixture
def refeip():
    return build(SHAPES, name="refeip")


def test_fae_starts_from_the_first_batch_then_follows_a_moving_average():
    fae = FacialAffinity(5, rate=0.2)
    first, second = (clips([(3, 5)], 2, seed)[0].requires_grad_() for seed in (0, 1))

    output = fae(first)
    assert_close(output, first + first.mean((0, 1)))
    output.sum().backward()
    assert fae.rate_logit.grad == 0

    mean = 0.2 * second.mean((0, 1)) + 0.8 * first.mean((0, 1))
    output = fae(second)
    assert_close(output, second + mean)
    assert_close(fae.mean, mean)
    assert not fae.mean.requires_grad
    output.sum().backward()
    assert fae.rate_logit.grad != 0
    assert_close(second.grad, torch.full_like(second, 1.2))


def test_fae_in_evaluation_adds_the_stored_mean_and_changes_nothing():
    fae = FacialAffinity(5, rate=0.2)
    fae(torch.full((2, 3, 5), 2.0))
    before = copy.deepcopy(fae.state_dict())
    [vectors] = clips([(3, 5)], 2)
    assert_close(fae.eval()(vectors), vectors + 2)
    assert set(before) == {"rate_logit", "mean", "initialised"}
    assert_close(fae.state_dict(), before, 0)


def test_only_fae_s_rate_escapes_weight_decay(refeip):
    [parameter] = refeip.undecayed_parameters()
    assert parameter is refeip.affinity.rate_logit


def test_fowd_is_one_kernel_over_both_shuffled_planes():
    fowd = build(SHAPES, name="refeip", fowd_batch_norm=False).encoder.pooling
    maps = torch.randn(2, 512, 3, 3)
    kernel = fowd.convolution.weight.expand(2, 1, 32, 32)
    planes = functional.conv2d(functional.pixel_shuffle(maps, 16), kernel, stride=8, groups=2)
    assert_close(fowd(maps), planes.mean(1).flatten(1))


@pytest.mark.parametrize("kernel", [5, 7])
@pytest.mark.parametrize("size", [(1, 1), (2, 6), (7, 7), (14, 10)])
def test_dilated_depthwise_has_the_outputs_and_gradients_of_torch_s(kernel, size):
    torch.manual_seed(0)
    layer = DilatedDepthwise(4, kernel, dilation=3)
    maps = torch.randn(2, 4, *size, requires_grad=True)
    results = [layer(maps), torch.nn.Conv2d.forward(layer, maps)]
    assert_close(*results)
    learning = [maps, *layer.parameters()]
    assert_close(*(torch.autograd.grad(r.sin().sum(), learning) for r in results), 1e-4)


def test_the_encoder_equals_torchvision_s_resnet():
    resnet = build(SHAPES, name="refeip", dilated=False, fowd=False).encoder.resnet
    stock = torch.nn.Sequential(*list(torchvision.models.resnet18().children())[:-2])
    for target, source in zip(stock.parameters(), resnet.parameters(), strict=True):
        target.data = source.data
    frames = torch.randn(4, 3, 64, 64)
    assert_close(resnet(frames), stock(frames), 1e-4)


def test_shuffle_attention_interleaves_the_two_halves_of_the_channels():
    maps = torch.arange(512.0).view(1, 512, 1, 1).expand(1, 512, 2, 2)
    gate = torch.tensor(1.0).sigmoid()
    assert_close(ShuffleAttention(512)(maps)[0, :4, 0, 0], gate * torch.tensor([0, 256, 1, 257]))


def test_gradcam_layer_outputs_the_last_map_of_every_frame(refeip):
    maps = []
    refeip.gradcam_layer().register_forward_hook(lambda module, inputs, output: maps.append(output))
    [gradient] = torch.autograd.grad(refeip.eval()(*clips(SHAPES, 2))[:, 0].sum(), maps)
    assert gradient.shape == (8, 512, 3, 3)
    assert gradient.any()


def test_merging_kernels_keeps_the_logits(refeip):
    batch = clips(SHAPES, 4)
    for norm in refeip.temporal.modules():
        if isinstance(norm, BATCH_NORMS):
            torch.nn.init.uniform_(norm.weight, 0.5, 1.5)
            torch.nn.init.uniform_(norm.bias, -0.5, 0.5)
    refeip.recompute_statistics([batch])
    before, parameters = refeip.eval()(*batch), count_parameters(refeip)
    for _ in range(2):
        refeip.merge_kernels()
        assert_close(refeip(*batch), before)
    assert count_parameters(refeip) < parameters


def test_after_recomputing_statistics_evaluation_agrees_with_training():
    network = build(SHAPES, name="refeip", temporal={"name": "modern_tcn", "dropout": 0})
    batch = clips(SHAPES, 16)
    with torch.no_grad():
        training = copy.deepcopy(network)(*batch)
        network(*clips(SHAPES, 2, seed=1))
        stale = network.eval()(*batch)
        network.recompute_statistics([batch])
        # BatchNorm trains with the biased variance and stores the unbiased one.
        assert_close(network(*batch), training, 0.05)
        assert_close(network.affinity.mean, network.encoder(*batch).mean((0, 1)), 0.01)
    assert (stale - training).abs().max() > 0.5


def test_recomputing_reads_once_weighs_clips_equally_and_restores_the_network(refeip):
    batches = [clips(SHAPES, 3), clips(SHAPES, 1, seed=1)]
    resnet = refeip.encoder.resnet
    resnet.layer1.eval()
    modes = [module.training for module in refeip.modules()]

    refeip.recompute_statistics(iter(batches))

    frames = torch.cat([stream for [stream] in batches]).flatten(0, 1)
    expected = resnet.conv1(refeip.encoder.normalise(frames)).mean((0, 2, 3))
    assert_close(resnet.bn1.running_mean, expected)
    assert refeip.temporal.embedding[1].num_batches_tracked == 2
    assert [module.training for module in refeip.modules()] == modes
    assert {norm.momentum for norm in refeip.modules() if isinstance(norm, BATCH_NORMS)} == {0.1}


def test_a_network_without_statistics_reads_no_batch():
    batches = iter([clips([(3, 5)], 2)])
    build([(3, 5)], name="vibed", temporal={"name": "mean"}).recompute_statistics(batches)
    assert len(list(batches)) == 1


def test_pixels_that_are_not_bytes_are_refused(refeip):
    with pytest.raises(ValueError, match="uint8"):
        refeip(clips(SHAPES, 1)[0] / 255)
