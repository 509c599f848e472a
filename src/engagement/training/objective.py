"""Losses, and judging a network on validation clips."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engagement.models.task import Task
from engagement.training.settings import Training


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, labels, reduction="none")


def _squared_error(logits: Tensor, labels: Tensor) -> Tensor:
    return (logits.softmax(1) - nn.functional.one_hot(labels, logits.shape[1])).square().sum(1)


def _ordinal(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of "at most level k?", summed over k: a far miss is wrong for more of them."""
    log_p = logits.log_softmax(1)
    at_most = log_p.logcumsumexp(1)[:, :-1]
    above = log_p.flip(1).logcumsumexp(1).flip(1)[:, 1:]
    levels = torch.arange(logits.shape[1] - 1, device=logits.device)
    return -torch.where(labels[:, None] <= levels, at_most, above).sum(1)


# Each maps logits (clips, classes) and labels (clips,) to a loss per clip.
LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cross_entropy": _cross_entropy,
    "squared_error": _squared_error,
    "ordinal": _ordinal,
}


def balancing_weights(labels: list[int], classes: int) -> Tensor:
    """A weight per class that gives each the same total. The mean over `labels` is 1."""
    counts = torch.bincount(torch.tensor(labels), minlength=classes)
    return len(labels) / (counts.count_nonzero() * counts.clamp(min=1))


@dataclass(frozen=True)
class EpochScores:
    """How one epoch, or one penalty, did."""

    train_loss: float
    validation_loss: float = math.nan
    validation_accuracy: float = math.nan
    validation_macro_f1: float = math.nan


class Objective:
    def __init__(
        self, settings: Training, training_labels: list[int], task: Task, device: torch.device
    ) -> None:
        self._settings, self._task, classes = settings, task, len(task.classes)
        balancing = balancing_weights(training_labels, classes)
        self.weights = (balancing if settings.class_weights else torch.ones(classes)).to(device)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return (LOSSES[self._settings.loss](logits, labels) * self.weights[labels]).mean()

    def judge(self, train_loss: float, logits: Tensor, labels: list[int]) -> EpochScores:
        loss = self.loss(logits, torch.tensor(labels, device=logits.device))
        scores = self._task.scores(labels, logits.argmax(1).tolist())
        return EpochScores(
            train_loss, float(loss), float(scores["accuracy"]), float(scores["macro_f1"])
        )

    def best(self, history: list[EpochScores]) -> int:
        """The index of the best epoch. The lower loss breaks a tie, and then the earlier."""

        def merit(index: int) -> tuple[float, float]:
            scores = history[index]
            score = {
                "accuracy": scores.validation_accuracy,
                "macro_f1": scores.validation_macro_f1,
                "loss": 0.0,
            }[self._settings.select_by]
            return score, -scores.validation_loss

        return max(range(len(history)), key=merit)
