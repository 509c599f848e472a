"""Streams with gaps, in which NaN marks what was not measured and columns have their own units."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn

# A column that hardly varied in training must not swamp the rest when it varies later.
MAX_DEVIATIONS = 8


def deviation(values: Tensor, dim: int) -> Tensor:
    """The standard deviation of what is known. Torch's own `std` is several times slower."""
    return (values - values.nanmean(dim, keepdim=True)).square().nanmean(dim).sqrt()


def _extreme(stream: Tensor, sign: int) -> Tensor:
    largest = (sign * stream).nan_to_num(-torch.inf).amax(1)
    return sign * largest.masked_fill(largest.isinf(), torch.nan)


# Each maps (batch, frames, width) to (batch, width), and is NaN only where nothing is known.
STATISTICS: dict[str, Callable[[Tensor], Tensor]] = {
    "mean": lambda stream: stream.nanmean(1),
    "std": lambda stream: deviation(stream, 1),
    "max": lambda stream: _extreme(stream, 1),
    "min": lambda stream: _extreme(stream, -1),
    "delta": lambda s: s.diff(dim=1).abs().nanmean(1) if s.shape[1] > 1 else 0 * s[:, 0],
}


class GapFiller(nn.Module):
    """Standardises such streams for a network. A gap becomes 0, and `found` marks it."""

    def __init__(self, widths: dict[int, int]) -> None:
        """`widths` has those streams' widths, by their places among the network's arguments."""
        super().__init__()
        self.places = list(widths)
        for place, width in widths.items():
            self.register_buffer(
                f"moments{place}", torch.stack([torch.zeros(width), torch.ones(width)])
            )

    def fit(self, batches: Iterable[Sequence[Tensor]]) -> None:
        """Take each column's mean and deviation from the training clips."""
        sums: dict[int, Tensor | int] = dict.fromkeys(self.places, 0)
        for streams in batches:
            for place in self.places:
                rows = streams[place].flatten(0, 1).cpu().double()
                sums[place] += torch.stack([rows.isfinite(), rows, rows.square()]).nansum(1)
        for place in self.places:
            count, total, squares = torch.as_tensor(sums[place])
            mean = total / count.clamp(min=1)
            spread = (squares / count.clamp(min=1) - mean**2).clamp(min=0).sqrt()
            self.get_buffer(f"moments{place}").copy_(
                torch.stack([mean, spread.where(spread > 1e-6, 1)])
            )

    def forward(self, *streams: Tensor) -> tuple[Tensor, ...]:
        filled = list(streams)
        for place in self.places:
            mean, spread = self.get_buffer(f"moments{place}")
            scaled = ((streams[place] - mean) / spread).nan_to_num(0)
            filled[place] = scaled.clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return tuple(filled)
