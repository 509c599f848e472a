from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagement.datasets.settings import SPLITS, SplitSettings
from engagement.datasets.splits import carve, cross_validate
from engagement.runtime.errors import UserError
from tests.datasets.support import column, index, never_check, people, write_dataset

subjects = st.lists(st.text("ab019é ", min_size=1, max_size=4), min_size=7, unique=True)
shares = st.floats(0.01, 0.49)
split_settings = st.builds(
    SplitSettings,
    folds=st.integers(3, 7),
    validation=shares,
    test=shares,
    seed=st.integers(0, 99),
    shuffle=st.booleans(),
)


@given(subjects, split_settings)
def test_each_subject_is_tested_once_and_validates_the_fold_before(names, settings):
    folds = cross_validate(names, settings)
    tested = [{name for name in names if fold[name] == "test"} for fold in folds]
    assert sorted(name for part in tested for name in part) == sorted(names)
    assert max(map(len, tested)) - min(map(len, tested)) <= 1
    for fold, following in zip(folds, tested[1:] + tested[:1], strict=True):
        assert {name for name in names if fold[name] == "validation"} == following
        assert set(fold.values()) == set(SPLITS)


@given(subjects, split_settings)
def test_a_made_split_fills_every_part_close_to_its_share(names, settings):
    sizes = Counter(carve(names, ["validation", "test"], settings).values())
    assert sizes.keys() == set(SPLITS)
    assert sizes.total() == len(names)
    assert sizes["test"] == pytest.approx(len(names) * settings.test, abs=1)
    assert sizes["validation"] == pytest.approx(len(names) * settings.validation, abs=2)


@given(subjects, split_settings, st.data())
def test_order_and_further_clips_move_nobody(names, settings, data):
    again = data.draw(st.permutations(names + data.draw(st.lists(st.sampled_from(names)))))
    assert cross_validate(again, settings) == cross_validate(names, settings)
    assert carve(again, ["test"], settings) == carve(names, ["test"], settings)


def test_the_seed_matters():
    names = [str(number) for number in range(20)]
    assert carve(names, ["test"], SplitSettings()) != carve(names, ["test"], SplitSettings(seed=1))


@pytest.mark.parametrize("folds", [1, 3])
def test_labels_dropped_labels_and_damage_move_nobody(tmp_path, folds):
    write_dataset(tmp_path, people(10))
    before = column(index(tmp_path, splits={"folds": folds}), "split")
    rows = [[file, "x" if who == "s4" else 1 - label, who] for file, label, who in people(10, 3)]
    write_dataset(tmp_path, rows[::-1])
    (tmp_path / "s1_2.mp4").write_bytes(b"")
    after = column(index(tmp_path, splits={"folds": folds}, drop_labels=["x"]), "split")
    assert {clip: after[clip] for clip in before if clip in after} == {
        clip: split for clip, split in before.items() if not clip.startswith("s4")
    }


def test_unshuffled_folds_are_runs_of_subjects_and_ignore_given_splits(tmp_path):
    write_dataset(tmp_path, [[*row, ["train", "test"][row[1]]] for row in people(10)])
    found = index(tmp_path, splits={"folds": 5, "shuffle": False})
    tested = found.folds.merge(found.labels).query("split == 'test'")
    assert tested.groupby("fold")["subject"].agg(set).tolist() == [
        {f"s{number}", f"s{number + 1}"} for number in (1, 3, 5, 7, 9)
    ]
    assert "The given splits are ignored: 5 folds were made by subject." in found.audit.notes


@pytest.mark.parametrize(("held_out", "made"), [("test", "validation"), ("validation", "test")])
def test_an_absent_split_is_carved_from_the_training_subjects(tmp_path, held_out, made):
    write_dataset(tmp_path, [[*row, held_out if row[2] == "s3" else "train"] for row in people(11)])
    audit = index(tmp_path).audit
    assert audit.subjects_by_split[held_out] == ["s3"]
    assert audit.by_split == {"train": 16, made: 4, held_out: 2}
    assert any(f"no {made} split, so one was carved" in note for note in audit.notes)


def test_a_given_split_whose_videos_are_missing_is_not_replaced(tmp_path):
    write_dataset(tmp_path, [[*row, "test" if row[2] == "s1" else "train"] for row in people(30)])
    for path in tmp_path.glob("s1_*"):
        path.unlink()
    with pytest.raises(UserError, match="test split is empty"):
        index(tmp_path, check=never_check)


@pytest.mark.parametrize("folds", [1, 3])
def test_too_few_subjects(tmp_path, folds):
    write_dataset(tmp_path, people(2))
    with pytest.raises(UserError, match=r"there are (only )?2.*a split would be empty"):
        index(tmp_path, splits={"folds": folds}, check=never_check)


def test_without_subjects_identical_videos_stay_together(tmp_path):
    write_dataset(tmp_path, [row[:2] for row in people(12)])
    for subject in range(1, 9):
        (tmp_path / f"s{subject}_0.mp4").write_bytes(b"same")
    found = index(tmp_path, splits={"folds": 4})
    splits = found.folds.merge(found.videos).groupby(["fold", "sha256"])["split"].nunique()
    assert (len(splits), splits.max()) == (4 * 17, 1)
    assert not found.audit.has_subjects
    assert set(found.labels["subject"]) == {""}
    assert any("cannot keep people apart" in note for note in found.audit.notes)


@pytest.mark.parametrize(
    ("copy", "message"),
    [
        ("s5_0.mp4", r"two splits of fold 2: s4_0.mp4 \(validation\), s5_0.mp4 \(train\)"),
        ("s4_1.mp4", r"conflicting labels: s4_0.mp4 \(0\), s4_1.mp4 \(1\)"),
    ],
)
def test_the_same_content_in_any_folds_splits_or_with_two_labels(tmp_path, copy, message):
    write_dataset(tmp_path, people(5))
    (tmp_path / copy).write_bytes((tmp_path / "s4_0.mp4").read_bytes())
    with pytest.raises(UserError, match=message):
        index(tmp_path, splits={"folds": 5, "shuffle": False})
