"""Losses, and judging a network on validation clips."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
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
    "regression": lambda outputs, scores: (outputs[:, 0] - scores).square() / 2,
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
    validation_auc: float = math.nan


class Objective:
    def __init__(
        self, settings: Training, training_labels: list[Any], task: Task, device: torch.device
    ) -> None:
        self.task, self.loss_name = task, task.losses[settings.loss]
        self._select_by = settings.select_by if task.classes else "loss"
        self._class_weights = None
        if settings.class_weights and task.classes:
            self._class_weights = balancing_weights(training_labels, task.outputs).to(device)

    def weights(self, labels: Tensor) -> Tensor:
        """Each clip's weight in the loss."""
        if self._class_weights is None:
            return torch.ones(len(labels), device=labels.device)
        return self._class_weights[labels]

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (LOSSES[self.loss_name](outputs, labels) * self.weights(labels)).mean()

    def judge(self, train_loss: float, outputs: Tensor, labels: list[Any]) -> EpochScores:
        loss = float(self.loss(outputs, torch.tensor(labels, device=outputs.device)))
        if not self.task.classes:
            return EpochScores(train_loss, loss)
        scores = self.task.scores(labels, outputs.argmax(1).tolist())
        shares, present = outputs.softmax(1).nan_to_num().cpu().numpy(), np.unique(labels)
        auc = 0.5
        if len(present) > 1:  # each class against the rest
            auc = roc_auc_score(np.equal.outer(labels, present), shares[:, present])
        return EpochScores(
            train_loss, loss, float(scores["accuracy"]), float(scores["macro_f1"]), auc
        )

    def best(self, history: list[EpochScores]) -> int:
        """The index of the best epoch. The lower loss breaks a tie, and then the earlier."""

        def merit(index: int) -> tuple[float, float]:
            scores = history[index]
            chosen = (
                0 if self._select_by == "loss" else getattr(scores, f"validation_{self._select_by}")
            )
            return chosen, -scores.validation_loss

        return max(range(len(history)), key=merit)
