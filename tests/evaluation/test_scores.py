import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from engagement.evaluation.metrics import calibration_error, score_answered, score_split
from engagement.evaluation.report.comparison import MAJORITY, Estimate, compare, estimate_mean
from engagement.evaluation.report.coverage import face_coverage
from engagement.evaluation.report.table import describe
from engagement.models.task import Levels, Score, Task

CLASSES = list("0123")


def predictions(actual, predicted, subjects="", confidence=0.7, seed=0):
    rows = pd.DataFrame({"label": map(str, actual), "predicted": list(map(str, predicted))})
    shares = {
        f"p_{name}": np.where(rows.predicted == name, confidence, (1 - confidence) / 3)
        for name in CLASSES
    }
    return rows.assign(subject=subjects, seed=seed, majority="2", **shares)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=30))
def test_scores_are_scikit_learn_s(pairs):
    actual, predicted = zip(*pairs, (0, 0), (3, 1), strict=True)
    ours = score_split(predictions(actual, predicted), Levels(CLASSES))
    macro = {"average": "macro", "labels": sorted(set(actual)), "zero_division": 0}
    expected = {
        "accuracy": metrics.accuracy_score(actual, predicted),
        "macro_f1": metrics.f1_score(actual, predicted, **macro),
        "macro_precision": metrics.precision_score(actual, predicted, **macro),
        "macro_recall": metrics.balanced_accuracy_score(actual, predicted),
        "mae": metrics.mean_absolute_error(actual, predicted),
        "quadratic_kappa": metrics.cohen_kappa_score(
            actual, predicted, labels=range(4), weights="quadratic"
        ),
        "majority_accuracy": actual.count(2) / len(actual),
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    rows = predictions(actual, predicted)
    for name, estimate in compare({"a": rows}, CLASSES, ordered=True).scores["a"].items():
        assert estimate.value == pytest.approx(expected[name])
    by_class = metrics.precision_recall_fscore_support(
        actual, predicted, labels=range(4), average=None, zero_division=0
    )
    table = pd.DataFrame(ours["per_class"])[["precision", "recall", "f1", "support"]]
    assert pytest.approx(np.array(by_class), abs=1e-4) == table.to_numpy().T


def test_unordered_labels_have_no_distances():
    assert "mae" not in score_split(predictions([0, 1], [0, 1]), Task(CLASSES))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    sure = predictions([0] * 10, [0] * 6 + [1] * 4, confidence=0.9)
    unsure = predictions([0] * 10, [0] * 5 + [1] * 5, confidence=0.4)
    assert calibration_error(
        pd.concat([sure, unsure], ignore_index=True), CLASSES
    ) == pytest.approx(0.2)


def test_seeds_are_averaged():
    rows = pd.concat(
        [predictions([0, 1], [0, 1]), predictions([0, 1], [0, 0], seed=1)], ignore_index=True
    )
    scores = score_split(rows, Task(CLASSES))
    assert (scores["accuracy"], scores["per_class"][0]["support"]) == (0.75, 1)


def test_intervals_resample_people_and_differences_are_paired():
    subjects = np.repeat(list("abcdefghij"), 100)
    right_for_half = predictions([0] * 1000, [0] * 500 + [1] * 500, subjects)
    one_more_each = right_for_half.assign(
        predicted=right_for_half.predicted.mask(np.arange(1000) % 100 == 0, "0")
    )
    comparison = compare({"a": right_for_half, "b": one_more_each}, CLASSES, ordered=False)
    # Binomial(10, 0.5): resampling the 1000 clips instead would give 0.47 to 0.53.
    assert comparison.scores["a"]["accuracy"].interval == pytest.approx((0.2, 0.8))
    assert comparison.differences("accuracy")["b", "a"].interval == pytest.approx((0.002, 0.008))
    assert comparison.by_subject["a"]["accuracy"].tolist() == [1] * 5 + [0] * 5


@pytest.mark.parametrize(("subjects", "reason"), [(list("abcd"), "not 4"), ("", "who is in")])
def test_too_few_people_get_no_interval(subjects, reason):
    comparison = compare({"a": predictions(range(4), range(4), subjects)}, CLASSES, ordered=True)
    assert comparison.scores[MAJORITY]["accuracy"].interval is None
    assert reason in comparison.why_no_intervals


def test_a_rare_class_does_not_lift_a_constant_answer_s_interval():
    constant = predictions([0] * 6 + [1] * 2, [0] * 8, list("abcdefgh"))
    comparison = compare({"a": constant}, CLASSES, ordered=False)
    assert comparison.scores["a"]["macro_recall"].interval == (0.5, 0.5)


def test_a_mean_s_interval_resamples_people():
    estimate = estimate_mean(pd.Series([1] * 500 + [0] * 500), pd.Series(np.arange(1000) // 100))
    assert (estimate.value, *estimate.interval) == pytest.approx((0.5, 0.2, 0.8))


@pytest.mark.parametrize(
    ("value", "ends", "text"),
    [
        (-0.002, (-0.004, -0.0001), "-0.002 [-0.004, 0.000]"),
        (0.0002, (0.0001, 0.0004), "0.0002 [0.0001, 0.0004]"),
        (1 / 6, (1 / 6, 1 / 6), "0.167 [0.167, 0.167]"),
    ],
)
def test_an_interval_is_printed_as_finely_as_its_value(value, ends, text):
    assert describe(Estimate(value, np.repeat(ends, 1000))) == text


def test_face_rates_show_who_the_detector_misses():
    faces = pd.Series({"z": 0, "y": 0.75, "x": 1})
    clips = pd.DataFrame(
        {
            "clip_id": list("xyz"),
            "split": ["train", "train", "test"],
            "label": list("010"),
            "subject": list("aab"),
        }
    )
    rates = face_coverage("face", faces, clips).set_index("group").face_rate.to_dict()
    assert rates == {"test": 0, "train": 0.875, "0": 0.5, "1": 0.75, "a": 0.875, "b": 0}


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(-50, 50)), max_size=30))
def test_a_score_s_measures_follow_their_definitions(pairs):
    actual, given = np.array([*pairs, (0, 1), (9, 7)]).T / 10
    rows = pd.DataFrame({"label": map(str, actual), "predicted": given})
    rows = rows.assign(subject="", seed=0, majority=0.5)
    covariance = np.cov(actual, given, bias=True)
    concordance = 2 * covariance[0, 1] / (covariance.trace() + (actual.mean() - given.mean()) ** 2)
    expected = {
        "mae": abs(actual - given).mean(),
        "mse": ((actual - given) ** 2).mean(),
        "concordance": concordance,
    }
    baseline = {"mean_baseline_mae": abs(actual - 0.5).mean()}
    assert score_split(rows, Score([])) == pytest.approx(expected | baseline, abs=1e-4)
    estimates = compare({"a": rows}, [], ordered=True).scores["a"]
    assert {name: own.value for name, own in estimates.items()} == pytest.approx(expected, abs=1e-6)


def test_clips_that_predict_would_not_answer_are_counted_and_scored_apart():
    rows = predictions([0, 1, 1, 1], [0, 1, 0, 0]).assign(
        clip_id=list("abcd"), face_rate=[1, 0.1, 0.09, 0]
    )
    answered = score_answered(rows, Task(CLASSES))
    assert (answered["clips_without_face"], answered["accuracy"]) == (2, 1)
    assert score_answered(rows.assign(face_rate=0), Task(CLASSES)) == {"clips_without_face": 4}
