import pytest
import torch

from tests.models.networks import assert_close, build

ALL = ["mean", "std", "max", "min", "delta"]


def test_summary_lists_each_stream_s_statistics_in_turn():
    network = build([(4, 1), (2, 1)], name="pooled", statistics=ALL)
    streams = torch.tensor([1.0, 5, 5, 1]).view(1, 4, 1), torch.tensor([0.0, -2]).view(1, 2, 1)
    expected = torch.tensor([[3, 2, 5, 1, 8 / 3, -1, 1, 0, -2, 2]])
    assert_close(network.summarise(*streams), expected)
    assert_close(network(*streams), network.linear(expected))


@pytest.mark.parametrize("frames", [1, 5])
def test_a_still_clip_has_no_spread(frames):
    network = build([(frames, 1)], name="pooled", statistics=ALL)
    assert network.summarise(torch.full((1, frames, 1), 7.0)).tolist() == [[7, 0, 7, 7, 0]]
