"""Running a trained network on labelled clips, and calibrating it."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from engagement.models.linear import LinearNetwork, mean_of_others
from engagement.models.network import Network
from engagement.runtime.errors import UserError
from engagement.training.examples import Batches, Examples, Reader


@torch.no_grad()
def compute_logits(network: Network, batches: Iterable[Sequence[Tensor]]) -> Tensor:
    """(clips, classes)"""
    network.eval()
    return torch.cat([network(*batch) for batch in batches])


@torch.no_grad()
def summarise(
    network: LinearNetwork, reader: Reader, examples: Examples, *, person_baseline: bool
) -> Tensor:
    """A linear network's statistics, (clips, n). No label is read."""
    batches = Batches(reader, examples.clips, size=32)
    summaries = torch.cat([network.summarise(*batch) for batch in batches])
    if person_baseline:
        rows_of: dict[str, list[int]] = {}
        for row, subject in enumerate(examples.subjects):
            rows_of.setdefault(subject, []).append(row)
        for subject, rows in rows_of.items():
            clips = [examples.clips[row] for row in rows]
            originals = [clip.clip_id for clip in clips if not clip.copy]
            if not subject or len(originals) < 2:
                raise UserError(
                    "person_baseline needs a subject for every clip, and two or more clips of "
                    f"each subject, which {clips[0].clip_id} lacks. Add them, or turn it off."
                )
            own = summaries[rows][[not clip.copy for clip in clips]]
            summaries[rows] -= mean_of_others(own)[[originals.index(c.clip_id) for c in clips]]
    return summaries


@torch.no_grad()
def score_examples(
    network: Network, reader: Reader, examples: Examples, *, person_baseline: bool
) -> Tensor:
    """Logits (clips, classes) for any kind of network."""
    if isinstance(network, LinearNetwork):
        summaries = summarise(network, reader, examples, person_baseline=person_baseline)
        return network.classify(summaries)
    return compute_logits(network, Batches(reader, examples.clips, size=8))


def fit_temperature(logits: Tensor, labels: list[int]) -> float:
    """The divisor of the logits, from 0.05 to 50, that gives the lowest cross-entropy."""
    temperatures = torch.logspace(-1.3, 1.7, 301)
    # As in Platt scaling: a few clips, all answered right, are no proof of certainty.
    smoothing = 2 / (len(labels) + 2)
    logits, targets = logits.cpu(), torch.tensor(labels)
    losses = [
        torch.nn.functional.cross_entropy(logits / temperature, targets, label_smoothing=smoothing)
        for temperature in temperatures
    ]
    return float(temperatures[torch.stack(losses).argmin()])
