"""Networks that are one linear layer on a clip's statistics, and so can give their reasons."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from engagement.models.network import Network, Shape


class Signal(NamedTuple):
    """Plain words for a statistic that is above, and below, its mean in training."""

    above: str
    below: str
    has_units: bool = True
    """False for a backbone's features, which all have about the same scale."""


def signals_of(shape: Shape, statistic: str) -> list[Signal]:
    """For one statistic of a stream that has no words of its own."""
    if not shape.columns:
        words = f"how the {shape.name} stream looks"
        return [Signal(words, words, has_units=shape.has_gaps)] * shape[1]
    changes = statistic in ("std", "delta")
    return [
        Signal(f"{name} varying", f"{name} steady")
        if changes
        else Signal(f"{name} high", f"{name} low")
        for name in shape.columns
    ]


class LinearNetwork(Network):
    moments: Tensor | None
    """(2, n): each statistic's mean and deviation in training. Kept when some have a meaning."""

    def __init__(self, groups: Sequence[Sequence[Signal]], classes: int) -> None:
        """`groups` has a signal for each statistic. Each group is fitted alone."""
        super().__init__()
        self.group_sizes = list(map(len, groups))
        self.signals = [signal for group in groups for signal in group]
        self.linear = nn.Linear(len(self.signals), classes)
        has_meaning = any(signal.has_units for signal in self.signals)
        self.register_buffer("moments", torch.ones(2, len(self.signals)) if has_meaning else None)

    def penalty_scale(self, statistics: int, clips: int) -> float:
        """What a penalty is multiplied by, for a group of this size."""
        return 1.0

    def summarise(self, *streams: Tensor) -> Tensor:
        """(batch, n), NaN where a statistic is unknown."""
        raise NotImplementedError

    def classify(self, summary: Tensor) -> Tensor:
        """An unknown statistic counts as its mean, and so as no evidence."""
        if self.moments is not None:
            summary = summary.where(summary.isfinite(), self.moments[0])
        logits: Tensor = self.linear(summary)
        return logits

    def forward(self, *streams: Tensor) -> Tensor:
        return self.classify(self.summarise(*streams))

    def reasons(self, summary: Tensor, output: int) -> dict[str, float]:
        """What each signal adds to one logit for one clip's summary (n,), by its words.

        With the logit of a clip that is average in every way, under "", they sum to the logit.
        """
        assert self.moments is not None
        (mean, spread), weight = self.moments, self.linear.weight[output]
        offsets = (summary - mean).nan_to_num(0)
        added: dict[Signal, float] = {}
        leaning: dict[Signal, float] = {}
        for signal, part, lean in zip(
            self.signals, (weight * offsets).tolist(), (offsets / spread).tolist(), strict=True
        ):
            added[signal] = added.get(signal, 0) + part
            leaning[signal] = leaning.get(signal, 0) + lean
        named = {s.above if leaning[s] >= 0 else s.below: part for s, part in added.items()}
        return named | {"": float(self.linear.bias[output] + weight @ mean)}


def mean_of_others(rows: Tensor) -> Tensor:
    """For each row, the mean of what is known in all the other rows."""
    known = rows.isfinite().float()
    return (rows.nansum(0) - rows.nan_to_num(0)) / (known.sum(0) - known)
