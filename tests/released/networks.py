"""Networks whose weights follow from their names, so that no large file is needed to check them."""

import zlib

import numpy as np
import torch

from tests.models.networks import build, pixels

TEMPORAL = ["lstm", "transformer", "tcn", "ckcnn", "patchtst", "modern_tcn"]
CASES = {
    **{
        f"vibed-{name}": ({"name": "vibed", "temporal": {"name": name}}, [(8, 12)])
        for name in TEMPORAL
    },
    **{
        f"refeip-{name}": ({"name": "refeip", "attention": name}, pixels(2, 112))
        for name in ("lka", "van", "se", "shuffle")
    },
    "pooled": ({"name": "pooled"}, [(8, 12)]),
}


def values_named(name, shape):
    """From -1 to 1. Unlike its distributions, numpy's raw bits are the same in every version."""
    bits = np.random.PCG64(zlib.crc32(name.encode())).random_raw(int(np.prod(shape)))
    return torch.from_numpy(bits / 2**63 - 1).float().reshape(shape)


@torch.no_grad()
def logits_of(case):
    settings, shapes = CASES[case]
    network = build(shapes, **settings).eval()
    for name, tensor in network.state_dict().items():
        values = values_named(name, tensor.shape)
        if tensor.ndim > 1:
            tensor.copy_(values * (3 / tensor[0].numel()) ** 0.5)
        elif tensor.is_floating_point():
            tensor.copy_(values / 10 + name.endswith(("weight", "running_var")))
    clip = values_named("clip", (1, *shapes[0]))
    return network(((clip + 1) * 127).byte() if clip.ndim == 5 else clip)[0].tolist()
