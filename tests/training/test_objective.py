import numpy as np
import pytest
import torch

from engagement.training.loop import draw_order
from engagement.training.objective import LOSSES, balancing_weights
from engagement.training.scoring import fit_temperature
from tests.training.generated import examples


def test_the_ordinal_loss_grows_with_the_distance_of_a_miss():
    losses = LOSSES["ordinal"](4 * torch.eye(4), torch.zeros(4, dtype=torch.long))
    assert (losses.diff() > 0).all()


def test_with_two_levels_the_ordinal_loss_is_cross_entropy():
    logits, labels = torch.tensor([[0.3, -1.0], [2.0, 0.5]]), torch.tensor([0, 1])
    assert torch.allclose(
        LOSSES["ordinal"](logits, labels), LOSSES["cross_entropy"](logits, labels)
    )


def test_weights_and_sampling_even_out_the_classes():
    labels = [0] * 900 + [2] * 100
    weights = balancing_weights(labels, 3)
    assert float(weights[0] * 900) == pytest.approx(float(weights[2] * 100)) == pytest.approx(500)
    torch.manual_seed(0)
    order = draw_order(examples(range(1000), labels), 3, balanced=True)
    assert np.mean(np.array(labels)[order] == 2) == pytest.approx(0.5, abs=0.05)


def test_calibration_undoes_overconfidence():
    torch.manual_seed(0)
    logits = 2 * torch.randn(4000, 4)
    labels = torch.multinomial(logits.softmax(1), 1)[:, 0].tolist()
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.1)


def test_a_few_right_answers_do_not_become_certainty():
    logits = torch.eye(4)
    assert (logits / fit_temperature(logits, [0, 1, 2, 3])).softmax(1).max() < 0.9
