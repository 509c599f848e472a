"""Small networks and inputs for the tests."""

import torch
from pydantic import TypeAdapter

from engagement.models.network import AnyNetwork, Shape, build_network

parse = TypeAdapter(AnyNetwork).validate_python


def build(shapes, classes=4, seed=0, **settings):
    torch.manual_seed(seed)
    return build_network(
        parse(settings), [s if isinstance(s, Shape) else Shape.of(s) for s in shapes], classes
    )


def clips(shapes, count, seed=0):
    """One random batch for each stream. Pixel clips differ in colour, as well as in noise."""
    generator = torch.Generator().manual_seed(seed)

    def stream(shape):
        if len(shape) == 2:
            return torch.randn(count, *shape, generator=generator)
        colour = torch.randint(128, (count, 1, 1, 1, 3), generator=generator)
        return (colour + torch.randint(128, (count, *shape), generator=generator)).byte()

    return [stream(shape) for shape in shapes]


def pixels(frames, size):
    return [(frames, size, size, 3)]


def count_parameters(module):
    return sum(parameter.numel() for parameter in module.parameters() if parameter.requires_grad)


def assert_close(actual, expected, tolerance=1e-5):
    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=0)
