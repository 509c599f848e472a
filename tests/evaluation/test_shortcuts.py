import numpy as np
import pandas as pd
import pytest

from engagement.datasets.checks import check_videos
from engagement.evaluation.report.insights import answers_without_faces
from engagement.evaluation.report.shortcuts import check_shortcuts, folds_within
from engagement.evaluation.report.table import comparison_tables
from tests.datasets.support import index, write_table
from tests.evaluation.generated import results_of
from tests.videos import write_video

TRAITS = ("face coverage", "length", "resolution", "brightness", "black frames")


@pytest.mark.parametrize("planted", [*TRAITS, None])
def test_a_planted_shortcut_is_flagged_and_no_other(tmp_path, planted):
    """Every trait varies from clip to clip, but only the planted one goes with the label."""
    random, rows, rates = np.random.default_rng(0), [("file", "label", "subject")], []
    for clip in range(48):
        on = {trait: clip % 2 if trait == planted else random.integers(2) for trait in TRAITS}
        side, frames = 16 + 16 * on["resolution"], 4 + 4 * on["length"]
        pictures = np.full((frames, side, side, 3), 70 + 90 * on["brightness"] + clip, np.uint8)
        pictures[: frames // 4 * on["black frames"]] = 0
        pictures[-1, :8, :8] = random.integers(256, size=(8, 8, 3))  # no two files are the same
        write_video(tmp_path / f"{clip:02}.avi", pictures)
        rows.append((f"{clip:02}.avi", ["low", "high"][clip % 2], clip // 8))
        rates.append(1 - 0.3 * on["face coverage"])
    write_table(tmp_path / "labels.csv", rows)
    found = index(tmp_path, splits={"folds": 3}, check=check_videos)
    results = results_of(found, {"model": lambda tests: tests.label}, rates)

    (((_, *table), caption),) = comparison_tables(results)
    checks = [f"{trait} alone" + " (shortcut)" * (trait == planted) for trait in TRAITS]
    assert [row[0] for row in table] == ["majority class", *checks, "model"]
    assert (f"from {planted}." if planted else "None of them is clearly better") in caption
    if planted == "face coverage":
        assert answers_without_faces(results) == [["model", "24", "high", "24", "24"]]


def check(trait, labels, subjects, classes):
    clips = pd.DataFrame({"label": map(str, labels), "subject": list(map(str, subjects))})
    clips = clips.assign(clip_id=clips.index.astype(str), majority=str(labels[0]))
    folds, traits = folds_within(clips, clips.clip_id), {"trait": pd.Series(trait, clips.clip_id)}
    return check_shortcuts(traits, folds, clips, classes, ordered=False)


@pytest.mark.parametrize("classes", [["0", "1"], []])
@pytest.mark.parametrize("people", [1, 3, 10])
def test_a_rare_label_at_both_ends_of_a_trait_is_found_and_noise_is_not(classes, people):
    trait, noise = np.random.default_rng(0).normal(size=(2, 200))
    labels, subjects = (abs(trait) > 1.6).astype(int), np.arange(200) % people
    assert check(trait, labels, subjects, classes).checks[0].is_flagged
    assert not check(noise, labels, subjects, classes).checks[0].is_flagged


def test_people_who_differ_by_luck_are_no_shortcut():
    """Each person has one brightness and one label, so 800 clips are only 20 observations."""
    subjects = np.repeat(np.arange(20), 40)
    labels = np.array([0, 0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1])[subjects]
    (found,) = check(subjects.astype(float), labels, subjects, ["0", "1"]).checks
    assert found.p_value < 0.001
    assert not found.is_flagged


def test_a_lucky_pattern_that_the_folds_share_is_no_shortcut():
    """This noise does better than every one of the shuffles of the test labels."""
    random = np.random.default_rng(98)
    labels, noise = random.integers(3, size=240), random.normal(size=240)
    assert not check(noise, labels, np.arange(240) // 24, list("012")).checks[0].is_flagged


def test_a_trait_that_is_constant_or_unknown_gets_no_row():
    labels, subjects = np.arange(20) % 2, np.arange(20) // 4
    constant, unknown = (check(value, labels, subjects, ["0", "1"]) for value in (1.0, np.nan))
    assert (constant.checks, constant.constant) == ([], ["trait"])
    assert (unknown.checks, unknown.constant) == ([], [])
