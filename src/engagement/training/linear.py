"""Fitting a linear network, which needs neither epochs nor a seed."""

import math
import warnings
from collections.abc import Iterator
from itertools import compress

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import ThreadpoolController
from torch import Tensor
from torch.nn.functional import linear

from engagement.models.gaps import deviation
from engagement.models.linear import LinearNetwork
from engagement.models.task import Task
from engagement.training.examples import Examples, Reader
from engagement.training.objective import EpochScores, Objective
from engagement.training.scoring import summarise
from engagement.training.settings import LinearTraining

_THREADS = ThreadpoolController()
# For each penalty, the weights (classes, n) and biases (classes,) that minimise the mean loss plus
# penalty / 2 × the squared weights.
Solutions = Iterator[tuple[Tensor, Tensor]]


def fit_linear(
    network: LinearNetwork,
    reader: Reader,
    train: Examples,
    validation: Examples | None,
    settings: LinearTraining,
    task: Task,
) -> tuple[list[EpochScores], int]:
    """Fit at each penalty in turn, and keep the best: the last, without validation clips.

    Returns the scores of each penalty, and the index of the one that was kept.
    """
    objective = Objective(settings, train.labels, task, torch.device("cpu"))
    labels, baseline = torch.tensor(train.labels), settings.person_baseline
    inputs = summarise(network, reader, train, person_baseline=baseline).cpu()
    centre, spread = inputs.nanmean(0).nan_to_num(0), deviation(inputs, 0).nan_to_num(0)
    # Rounding alone gives a constant statistic some spread.
    is_constant = spread <= 1e-6 + 1e-4 * centre.abs()
    varies = (~is_constant).split(network.group_sizes)
    alike = torch.tensor([not signal.has_units for signal in network.signals])
    # The floor keeps a channel that is nearly constant in training from swamping the rest later.
    spread[alike] = spread[alike].clamp(min=0.1 * float(spread[alike].mean().nan_to_num(0)))
    spread[is_constant] = math.inf
    inputs.sub_(centre).div_(spread).nan_to_num_(0)
    if network.moments is not None:
        network.moments.copy_(torch.stack([centre, spread]))
    if validation:
        held_out = summarise(network, reader, validation, person_baseline=baseline)

    solve = _any_loss
    if objective.loss_name == "regression":
        solve = _ridge_regression
    elif objective.loss_name == "cross_entropy" and len(set(train.labels)) > 1:
        solve = _logistic_regression
    # A group in which nothing varies, as with the movement of stills, is left out of the average.
    used = [bool(own.any()) for own in varies] if torch.cat(varies).any() else [True] * len(varies)
    places = torch.arange(len(spread)).split(network.group_sizes)
    solvers = []
    for group, own in compress(
        zip(inputs.split(network.group_sizes, 1), varies, strict=True), used
    ):
        scale = network.penalty_scale(max(int(own.sum()), 1), len(labels))
        solvers.append(
            solve(objective, group.contiguous(), labels, [p * scale for p in settings.penalties])
        )

    history, fits = [], []
    for solutions in zip(*solvers, strict=True):
        weights, biases = zip(*solutions, strict=True)
        weight, bias = torch.zeros(task.outputs, len(spread)), torch.stack(biases).mean(0)
        weight[:, torch.cat(list(compress(places, used)))] = torch.cat(weights, 1) / len(weights)
        scores = EpochScores(loss := float(objective.loss(linear(inputs, weight, bias), labels)))
        # Standardisation is folded in, so the network is one linear layer.
        fits.append({"weight": weight / spread, "bias": bias - (weight / spread) @ centre})
        if validation:
            network.linear.load_state_dict(fits[-1])
            scores = objective.judge(
                loss, network.classify(held_out).detach().cpu(), validation.labels
            )
        history.append(scores)
    best = objective.best(history) if validation else len(history) - 1
    network.linear.load_state_dict(fits[best])
    return history, best


def _logistic_regression(
    objective: Objective, inputs: Tensor, labels: Tensor, penalties: list[float]
) -> Solutions:
    solver = LogisticRegression(max_iter=300, warm_start=True)
    present = labels.unique()
    # For two classes scikit-learn fits the difference of their rows, at half the penalty.
    rows = np.array([[-0.5], [0.5]]) if len(present) == 2 else np.eye(len(present))
    for penalty in penalties:
        solver.set_params(alpha=penalty * len(labels) / (2 if len(present) == 2 else 1))
        # NumPy and SciPy each bring a pool of threads, and the two hold each other up.
        with (
            _THREADS.limit(limits=1),
            warnings.catch_warnings(action="ignore"),  # validation judges an unfinished fit too
        ):
            solver.fit(inputs.numpy(), labels.numpy(), objective.weights(labels).numpy())
        weight = torch.zeros(objective.task.outputs, inputs.shape[1])
        # The other logits sum to zero, so a class with no training clip is never the answer.
        bias = torch.full((objective.task.outputs,), -math.log(len(labels)))
        weight[present] = torch.from_numpy(rows @ solver.coef_).float()
        bias[present] = torch.from_numpy(rows @ solver.intercept_).float()
        yield weight, bias


def _ridge_regression(
    objective: Objective, inputs: Tensor, labels: Tensor, penalties: list[float]
) -> Solutions:
    for penalty in penalties:
        with warnings.catch_warnings(action="ignore"):  # validation judges an ill-posed fit too
            fit = Ridge(penalty * len(labels)).fit(inputs.numpy(), labels.numpy())
        yield torch.tensor(fit.coef_).float()[None], torch.tensor([float(fit.intercept_)])


def _any_loss(
    objective: Objective, inputs: Tensor, labels: Tensor, penalties: list[float]
) -> Solutions:
    """For the losses that scikit-learn lacks."""
    weight = torch.zeros(objective.task.outputs, inputs.shape[1], requires_grad=True)
    bias = torch.zeros(objective.task.outputs, requires_grad=True)
    for penalty in penalties:

        def evaluate(penalty: float = penalty) -> Tensor:
            weight.grad = bias.grad = None
            total = objective.loss(linear(inputs, weight, bias), labels)
            (total := total + penalty / 2 * weight.square().sum()).backward()
            return total.detach()

        torch.optim.LBFGS(
            [weight, bias],
            1,
            300,
            tolerance_grad=1e-4,
            history_size=20,
            line_search_fn="strong_wolfe",
        ).step(evaluate)
        yield weight.detach().clone(), bias.detach().clone()
