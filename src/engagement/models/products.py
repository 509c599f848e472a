"""Large matrix products, which a CPU computes with oneDNN.

Torch sends products to MKL, which runs at half the speed on AMD processors with AVX-512.
"""

from typing import Any

import torch
from torch import Tensor, nn


def linear(rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """(n, inputs) to (n, outputs), as torch's `linear`."""
    if rows.is_cpu and torch.backends.mkldnn.is_available():
        return _Linear.apply(rows, weight, bias)
    return nn.functional.linear(rows, weight, bias)


class TokenLinear(nn.Linear):
    """nn.Linear on (batch, tokens, width)."""

    def forward(self, tokens: Tensor) -> Tensor:
        return linear(tokens.flatten(0, 1), self.weight, self.bias).unflatten(0, tokens.shape[:2])


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return _product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        rows, weight = ctx.saved_tensors
        of_rows = _product(gradient, weight.T) if ctx.needs_input_grad[0] else None
        return of_rows, _product(gradient.T, rows.T), gradient.sum(0)


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """(m, k) and (n, k) to (m, n). Torch's public way to oneDNN would copy all three."""
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")
