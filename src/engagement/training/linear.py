"""Fitting the pooled network, which is convex and so needs neither epochs nor a seed."""

import math

import torch
from torch import Tensor

from engagement.models.pooled import PooledNetwork
from engagement.models.products import linear
from engagement.training.examples import Examples, Reader
from engagement.training.objective import Objective, Verdict
from engagement.training.scoring import summarise
from engagement.training.settings import LinearTraining


def fit_linear(
    network: PooledNetwork,
    reader: Reader,
    train: Examples,
    validation: Examples | None,
    settings: LinearTraining,
) -> tuple[list[Verdict], int]:
    """Fit at each penalty in turn, and keep the best: the last, without validation clips.

    Returns a verdict for each penalty, and the index of the one that was kept.
    """
    classes = network.linear.out_features
    objective = Objective(settings, train.labels, classes, reader.device)
    labels = torch.tensor(train.labels, device=reader.device)
    inputs = summarise(network, reader, train, person_baseline=settings.person_baseline)
    centre, spread = inputs.mean(0), inputs.std(0, correction=0)
    # The floor keeps a channel that is nearly constant in training from swamping the rest later.
    spread = spread.clamp(min=max(0.1 * float(spread.mean()), 1e-6))
    inputs.sub_(centre).div_(spread)
    if validation:
        held_out = summarise(network, reader, validation, person_baseline=settings.person_baseline)

    weight, bias = inputs.new_zeros(classes, inputs.shape[1]), inputs.new_zeros(classes)
    history, fits = [], []
    for penalty in settings.penalties:
        weight, bias = _minimise(objective, inputs, labels, penalty, weight, bias)
        loss = float(objective.loss(linear(inputs, weight, bias), labels))
        # Standardisation is folded in, so the network is one linear layer.
        fit = {"weight": weight / spread, "bias": bias - (weight / spread) @ centre}
        fits.append(fit)
        verdict = Verdict(loss, math.nan, math.nan, math.nan)
        if validation:
            logits = held_out @ fit["weight"].T + fit["bias"]
            verdict = objective.judge(loss, logits, validation.labels)
        history.append(verdict)
    best = objective.best(history) if validation else len(history) - 1
    network.linear.load_state_dict(fits[best])
    return history, best


def _minimise(
    objective: Objective,
    inputs: Tensor,
    labels: Tensor,
    penalty: float,
    weight: Tensor,
    bias: Tensor,
) -> tuple[Tensor, Tensor]:
    """Minimise the mean loss plus penalty / 2 × the squared weights, from this starting point."""
    weight, bias = weight.clone().requires_grad_(), bias.clone().requires_grad_()
    solver = torch.optim.LBFGS(
        [weight, bias],
        max_iter=300,
        history_size=20,
        tolerance_grad=1e-4,
        line_search_fn="strong_wolfe",
    )

    def evaluate() -> Tensor:
        solver.zero_grad()
        total = objective.loss(linear(inputs, weight, bias), labels)
        total = total + penalty / 2 * weight.square().sum()
        total.backward()
        return total.detach()

    solver.step(evaluate)
    return weight.detach(), bias.detach()
