"""The one training loop."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from engagement.models.network import Network
from engagement.models.task import Task
from engagement.runtime.devices import allowing_tf32
from engagement.runtime.errors import UserError
from engagement.runtime.progress import show_progress
from engagement.training.checkpoints import Checkpoint
from engagement.training.examples import Batches, Examples, Reader
from engagement.training.objective import EpochScores, Objective, balancing_weights
from engagement.training.scoring import compute_logits
from engagement.training.settings import GradientTraining

# BatchNorm's statistics settle long before the training set has been read: a quarter of it is
# used, but no fewer and no more clips than these.
STATISTICS_CLIPS = 64, 512


def train_network(
    network: Network,
    reader: Reader,
    train: Examples,
    validation: Examples | None,
    settings: GradientTraining,
    *,
    task: Task,
    seed: int,
    checkpoint: Checkpoint,
    label: str,
) -> tuple[list[EpochScores], int]:
    """Train, and leave the network at its best epoch: the last, without validation clips.

    Returns the scores of each epoch, and the index of the one that was kept.
    """
    objective = Objective(settings, train.labels, task, reader.device)
    optimizer = make_optimizer(network, settings)
    history, best_weights = checkpoint.restore(network, optimizer)
    if history:
        print(f"{label}: going on after epoch {len(history)}", flush=True)

    def best_epoch() -> int:
        return objective.best(history) if validation else len(history) - 1

    steps = math.ceil(len(train.clips) / settings.batch_size)
    with show_progress(label, (settings.epochs - len(history)) * steps) as advance:
        for epoch in range(len(history), settings.epochs):
            if history and epoch - 1 - best_epoch() >= (settings.patience or math.inf):
                break
            # Seeding each epoch afresh lets a resumed run repeat an undisturbed one exactly.
            torch.manual_seed(int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0]))
            order = draw_order(train, len(task.classes), balanced=settings.balanced_sampling)
            batches = Batches(reader, [train.clips[index] for index in order], settings.batch_size)
            labels = torch.tensor(train.labels)[order].to(reader.device)
            done = epoch * steps
            loss = train_epoch(
                network, optimizer, objective, batches, labels, settings, done, advance
            )
            if not math.isfinite(loss):
                raise UserError(f"{label} diverged in epoch {epoch + 1}. Lower its learning_rate.")

            sample = batches.clips[: np.clip(len(order) // 4, *STATISTICS_CLIPS)]
            network.recompute_statistics(Batches(reader, sample, settings.batch_size))
            scores = EpochScores(loss)
            if validation:
                logits = compute_logits(network, Batches(reader, validation.clips, batches.size))
                scores = objective.judge(loss, logits, validation.labels)
            history.append(scores)
            if is_best := best_epoch() == epoch:
                best_weights = {name: value.clone() for name, value in network.state_dict().items()}
            if epoch + 1 < settings.epochs and checkpoint.is_due():
                checkpoint.save(network, optimizer, history, None if is_best else best_weights)
    network.load_state_dict(best_weights)
    return history, best_epoch()


@allowing_tf32()
def train_epoch(
    network: Network,
    optimizer: torch.optim.Optimizer,
    objective: Objective,
    batches: Batches,
    labels: Tensor,
    settings: GradientTraining,
    steps_done: int,
    advance: Callable[[], None],
) -> float:
    """One step for each batch. Returns the mean loss."""
    network.train()
    total = torch.zeros((), device=labels.device)  # summed there, so that no step waits for a GPU
    for streams, targets in zip(batches, labels.split(batches.size), strict=True):
        loss = objective.loss(network(*streams), targets)
        optimizer.zero_grad()
        loss.backward()
        if settings.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_gradient_norm)
        steps_done += 1
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * min(1, steps_done / (settings.warmup_steps or 1))
        optimizer.step()
        total += loss.detach() * len(targets)
        advance()
    return float(total) / len(labels)


def draw_order(train: Examples, classes: int, *, balanced: bool) -> list[int]:
    if not (balanced and classes):
        return torch.randperm(len(train.clips)).tolist()
    chances = balancing_weights(train.labels, classes)[train.labels]
    return torch.multinomial(chances, len(train.clips), replacement=True).tolist()


def make_optimizer(network: Network, settings: GradientTraining) -> torch.optim.Optimizer:
    undecayed = network.undecayed_parameters()
    decayed = [p for p in network.parameters() if not any(p is other for other in undecayed)]
    groups = [
        {"params": decayed, "weight_decay": settings.weight_decay},
        {"params": undecayed, "weight_decay": 0.0},
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate, settings.momentum)
    return torch.optim.AdamW(groups, settings.learning_rate, fused=True)
