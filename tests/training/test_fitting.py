import numpy as np
import pytest
import torch

from engagement import UserError
from engagement.models.network import build_network
from engagement.models.task import Score
from engagement.training import checkpoints, linear, loop
from engagement.training.examples import Reader
from engagement.training.fitting import fit_fold
from engagement.training.scoring import score_examples, summarise
from engagement.training.settings import ModelSettings
from tests.training.generated import examples, fold_of, levels, ordered_sequences

LSTM = {"name": "vibed", "head_hidden": 32, "temporal": {"name": "lstm", "hidden": 32}}
TRANSFORMER = LSTM | {"temporal": {"name": "transformer", "width": 32, "feed_forward": 64}}
POOLED = {"name": "pooled"}


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / "cache"))


def fit(network, reader, fold, classes=4, seed=0, **training):
    model = ModelSettings(streams=["a"], network=network, training=training)
    result = fit_fold(
        model, reader, fold, task=levels(classes) if classes else Score([]), seed=seed, label="test"
    )
    trained = build_network(model.network, reader.shapes(fold.train.clips[0]), classes or 1)
    trained.load_state_dict(result.weights)
    return result, trained.to(reader.device)


def accuracy(network, reader, held_out, person_baseline=False):
    logits = score_examples(network, reader, held_out, person_baseline=person_baseline)
    return np.mean(logits.argmax(1).cpu().numpy() == held_out.labels)


def same_weights(first, second):
    return all(torch.equal(tensor, second.weights[name]) for name, tensor in first.weights.items())


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("network", [LSTM, TRANSFORMER], ids=["lstm", "transformer"])
def test_a_narrow_vibed_net_learns_frame_order(network, device):
    streams, labels = ordered_sequences(1400)
    reader, fold = fold_of(streams, labels, train=1100, validation=100, device=device)
    _, trained = fit(network, reader, fold, epochs=12, learning_rate=0.003)
    assert accuracy(trained, reader, examples(range(1200, 1400), labels)) >= 0.9


def test_a_transformer_does_not_collapse_on_features_with_a_large_common_part():
    random = np.random.default_rng(0)
    labels = np.arange(160) % 4
    common, own = 3 * random.random(256), 0.3 * random.random((4, 256))
    stream = (common + own[labels][:, None] + 0.3 * random.random((160, 2, 256))).astype(np.float16)
    data = fold_of([stream], labels, train=128)
    network = {"name": "vibed", "temporal": {"name": "transformer", "feed_forward": 512}}

    def answers(**training):
        return fit(network, *data, epochs=4, **training)[0].validation_logits.argmax(1).numpy()

    assert len(set(answers(warmup_steps=0, max_gradient_norm=None))) == 1
    assert len(set(answers())) > 1
    assert np.mean(answers() == labels[128:]) > 0.4


@pytest.mark.parametrize(
    ("network", "training"),
    [
        (POOLED, {"refit": True}),
        (LSTM, {"epochs": 15, "learning_rate": 0.01, "balanced_sampling": True}),
    ],
    ids=["pooled", "lstm"],
)
def test_a_continuous_score_is_learned_in_its_own_units(network, training):
    random = np.random.default_rng(0)
    signal = random.normal(size=300)
    stream = (signal[:, None, None] + random.normal(0, 0.2, (300, 4, 6))).astype(np.float16)
    scores = 500 + 40 * signal
    reader, fold = fold_of([stream], scores, train=200, validation=50)
    result, trained = fit(network, reader, fold, classes=0, class_weights=True, **training)
    outputs = score_examples(
        trained, reader, examples(range(250, 300), scores), person_baseline=False
    )
    predicted = outputs[:, 0].numpy() / result.temperature + result.offset
    assert np.abs(predicted - scores[250:]).mean() < 6
    assert result.offset == pytest.approx(scores[:200].mean())


def test_those_labels_depend_on_order_alone():
    streams, labels = ordered_sequences(1400)
    reader, fold = fold_of(streams, labels, train=1100, validation=100)
    _, trained = fit(POOLED, reader, fold)
    assert accuracy(trained, reader, examples(range(1200, 1400), labels)) < 0.35


@pytest.mark.parametrize(("network", "training"), [(POOLED, {}), (LSTM, {"epochs": 8})])
def test_shuffled_labels_score_at_chance(network, training):
    random = np.random.default_rng(0)
    labels = random.integers(0, 4, 900)
    stream = (np.eye(12)[labels][:, None] + random.normal(0, 0.3, (900, 4, 12))).astype(np.float16)
    scores = []
    for used in (labels, random.permutation(labels)):
        reader, fold = fold_of([stream], used, train=400, validation=100)
        _, trained = fit(network, reader, fold, **training)
        scores.append(accuracy(trained, reader, examples(range(500, 900), used)))
    assert scores[0] > 0.9
    assert scores[1] == pytest.approx(0.25, abs=0.07)


@pytest.fixture
def small():
    streams, labels = ordered_sequences(100)
    return fold_of(streams, labels, train=70)


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
@pytest.mark.parametrize(("work_per_save", "repeated"), [(0, 1), (1e9, 3)], ids=["each", "first"])
def test_an_interrupted_run_ends_with_the_same_weights(
    small, optimizer, work_per_save, repeated, monkeypatch, tmp_path
):
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", work_per_save)
    settings = {"epochs": 6, "optimizer": optimizer, "learning_rate": 0.03, "select_by": "loss"}
    undisturbed, _ = fit(LSTM, *small, **settings)
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / "other"))
    train_epoch, epochs = loop.train_epoch, []

    def interrupted_once(*arguments):
        epochs.append(None)
        if len(epochs) == 4:
            raise KeyboardInterrupt
        return train_epoch(*arguments)

    monkeypatch.setattr(loop, "train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        fit(LSTM, *small, **settings)
    resumed, _ = fit(LSTM, *small, **settings)
    assert len(epochs) == 6 + repeated
    assert resumed.history == undisturbed.history
    assert same_weights(resumed, undisturbed)


def test_training_stops_early_and_keeps_the_best_epoch(small):
    result, trained = fit(LSTM, *small, epochs=60, patience=3, select_by="loss", learning_rate=0.03)
    losses = [verdict.validation_loss for verdict in result.history]
    assert result.chosen == np.argmin(losses) == len(losses) - 4
    logits = score_examples(trained, small[0], small[1].validation, person_baseline=False)
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(small[1].validation.labels))
    assert float(loss) == pytest.approx(min(losses), abs=1e-5)


def test_a_refit_trains_on_both_splits_for_the_chosen_epochs(small, monkeypatch):
    plain, _ = fit(LSTM, *small, epochs=5)
    train_epoch, sizes = loop.train_epoch, []

    def counting(*arguments):
        sizes.append(len(arguments[3].clips))
        return train_epoch(*arguments)

    monkeypatch.setattr(loop, "train_epoch", counting)
    refitted, _ = fit(LSTM, *small, epochs=5, refit=True)
    assert sizes == [100] * (plain.chosen + 1)
    assert not same_weights(plain, refitted)
    assert torch.equal(plain.validation_logits, refitted.validation_logits)


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"class_weights": True}, {"balanced_sampling": True}, {"loss": "ordinal"}],
    ids=str,
)
def test_an_option_is_never_served_from_another_run(small, change):
    assert not same_weights(
        fit(LSTM, *small, epochs=1)[0], fit(LSTM, *small, epochs=1, **change)[0]
    )


def test_divergence_is_explained(small):
    with pytest.raises(UserError, match=r"diverged.*learning_rate"):
        fit(LSTM, *small, optimizer="sgd", learning_rate=1e30, epochs=3)


@pytest.mark.parametrize("present", [[0, 1], [0, 1, 2, 3], [0, 2, 3]], ids=str)
@pytest.mark.parametrize("class_weights", [False, True])
def test_both_solvers_find_the_same_pooled_model(present, class_weights, monkeypatch, tmp_path):
    streams, labels = ordered_sequences(100)
    data = fold_of(streams, np.take(present, labels, mode="clip"), train=70)
    settings = {"classes": present[-1] + 1, "penalties": [0.1], "class_weights": class_weights}
    found = fit(POOLED, *data, **settings)[0].validation_logits.softmax(1)
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(linear, "_logistic_regression", linear._any_loss)
    expected = fit(POOLED, *data, **settings)[0].validation_logits.softmax(1)
    assert found.numpy() == pytest.approx(expected.numpy(), abs=5e-3)


def test_the_pooled_head_is_scikit_learn_s_logistic_regression(small):
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    reader, fold = small
    result, trained = fit(POOLED, reader, fold, penalties=[0.1])
    train, validation = (
        summarise(trained, reader, part, person_baseline=False).numpy()
        for part in (fold.train, fold.validation)
    )
    reference = make_pipeline(StandardScaler(), LogisticRegression(alpha=0.1 * 70, tol=1e-8))
    expected = reference.fit(train, fold.train.labels).predict_proba(validation)
    assert result.validation_logits.softmax(1).numpy() == pytest.approx(expected, abs=2e-3)


def test_a_person_baseline_removes_what_differs_between_people():
    random = np.random.default_rng(0)
    labels, subjects = np.arange(400) % 2, np.arange(400) // 20
    values = labels + random.normal(0, 5, 20)[subjects] + random.normal(0, 0.1, 400)
    stream = np.tile(values[:, None, None], (1, 2, 1)).astype(np.float16)
    reader, fold = fold_of([stream], labels, train=200, validation=60, subjects=subjects)
    unseen = examples(range(260, 400), labels, subjects)
    for baseline, low, high in [(False, 0, 0.7), (True, 0.98, 1)]:
        _, trained = fit(POOLED, reader, fold, classes=2, person_baseline=baseline)
        assert low <= accuracy(trained, reader, unseen, baseline) <= high
    with pytest.raises(UserError, match="two or more clips"):
        accuracy(trained, reader, examples([399], labels, subjects), person_baseline=True)


def test_clips_stay_on_the_device_while_there_is_room(small):
    reader, fold = small
    reads = []
    source = reader.sources[0]
    counting = type(source)(source.keys, lambda clip: reads.append(clip) or source.read(clip))
    keeping = Reader(
        [counting], reader.device, keep_bytes=3 * source.read(fold.train.clips[0]).nbytes
    )
    first, second = (keeping.read(fold.train.clips[:5])[0] for _ in range(2))
    assert len(reads) == 5 + 2
    assert torch.equal(first, second)
