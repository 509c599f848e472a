"""The behaviour network, and other networks on a stream with gaps."""

from collections import Counter

import numpy as np
import pytest
import torch

from engagement.faces.landmarks import columns
from engagement.streams.encoders.behaviour import COLUMNS, with_changes
from engagement.training.scoring import score_examples, summarise
from tests.training.generated import examples, fold_of
from tests.training.test_fitting import LSTM, POOLED, accuracy, fit

BEHAVIOUR = {"name": "behaviour"}
LABELS = np.arange(150) % 2
UNSEEN = examples(range(100, 150), LABELS)


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / "cache"))


def measurements(frames=6, gaps=0.2):
    """Class 1 turns its head, to either side. Nothing else differs."""
    random = np.random.default_rng(0)
    values = 0.1 + 0.02 * random.random((150, frames, len(columns.COLUMNS)))
    turn = 30 * LABELS * random.choice([-1, 1], 150)
    values[..., 0], values[..., 1] = 1, turn[:, None] + random.normal(0, 2, (150, frames))
    lost = random.random((150, frames)) < gaps
    values[lost], values[lost, 0] = np.nan, 0
    times_s = np.arange(frames) / 4
    return np.stack([with_changes(clip, times_s) for clip in values]).astype(np.float16)


def data(*streams):
    return fold_of(streams, LABELS, train=70, validation=30, encoders=["behaviour"])


def test_the_reasons_name_the_cause_and_sum_to_the_logit():
    reader, fold = data(measurements())
    _, network = fit(BEHAVIOUR, reader, fold, classes=2, penalties=[0.1])
    assert accuracy(network, reader, UNSEEN) > 0.8
    logits = score_examples(network, reader, UNSEEN, person_baseline=False)
    summaries = summarise(network, reader, UNSEEN, person_baseline=False)
    with torch.no_grad():
        reasons = [network.reasons(*pair) for pair in zip(summaries, UNSEEN.labels, strict=True)]
    expected = logits[range(50), UNSEEN.labels].tolist()
    assert [sum(own.values()) for own in reasons] == pytest.approx(expected, abs=1e-4)
    for label, words in enumerate(
        [{"facing the camera", "seldom looking away"}, {"head turned away", "often looking away"}]
    ):
        strongest = [max(own, key=own.get) for own in reasons[label::2]]
        assert {name for name, _ in Counter(strongest).most_common(2)} == words


def test_a_clip_with_no_face_gets_the_answer_of_an_average_clip():
    _, network = fit(BEHAVIOUR, *data(measurements()), classes=2, penalties=[0.1])
    empty = torch.full((1, 6, len(COLUMNS)), torch.nan)
    assert torch.equal(network(empty), network.linear(network.moments[:1]))


def test_the_share_of_frames_with_a_face_is_no_input():
    stream = np.repeat(measurements(1, gaps=0), 6, axis=1)
    network = fit(BEHAVIOUR, *data(stream), classes=2, penalties=[0.1])[1]
    whole = torch.from_numpy(stream[:1]).float()
    partial = whole.clone()
    partial[:, :4], partial[:, :4, 0] = torch.nan, 0
    torch.testing.assert_close(network(partial), network(whole), atol=1e-3, rtol=0)


def test_stills_use_no_movement():
    reader, fold = data(measurements(frames=1, gaps=0))
    _, network = fit(BEHAVIOUR, reader, fold, classes=2, penalties=[0.1])
    assert accuracy(network, reader, UNSEEN) > 0.8
    used = [bool(part.any()) for part in network.linear.weight.split(network.group_sizes, 1)]
    assert used == [True, False, True, False, True, False]


@pytest.mark.parametrize(
    ("network", "training"),
    [
        (BEHAVIOUR, {"penalties": [0.1]}),
        (POOLED, {"penalties": [0.1]}),
        (LSTM, {"epochs": 25, "learning_rate": 0.01}),
    ],
    ids=["behaviour", "pooled", "lstm"],
)
def test_any_network_combines_it_with_an_image_stream(network, training):
    noise = np.random.default_rng(1).normal(0, 0.1, (150, 3, 40))
    stream = measurements()
    stream[..., 1] = 0  # so that only the derived columns and the image tell the classes apart
    reader, fold = data(stream, (noise + LABELS[:, None, None]).astype(np.float16))
    _, trained = fit(network, reader, fold, classes=2, **training)
    assert accuracy(trained, reader, UNSEEN) > 0.9
