import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagement import UserError
from engagement.datasets.settings import SplitSettings
from engagement.datasets.splits import cross_validate
from engagement.models.task import Task
from engagement.streams.augmentation import (
    AugmentSettings,
    draw_recipe,
    minority_classes,
    plan_copies,
)
from engagement.training.examples import make_folds

SETTINGS = AugmentSettings()
CLASSES = list("0123")


def table_of(labels, folds=4):
    subjects = [f"s{number % 8}" for number in range(len(labels))]
    return pd.DataFrame(
        {"fold": fold, "clip_id": f"c{n}", "sha256": f"h{n}", "subject": subject, "label": label}
        | {"split": splits[subject]}
        for fold, splits in enumerate(cross_validate(subjects, SplitSettings(folds=folds)))
        for n, (subject, label) in enumerate(zip(subjects, labels, strict=True))
    )


skewed_labels = st.lists(st.sampled_from("0122223333"), min_size=24, max_size=40)


def test_daisee_s_minority_is_levels_0_and_1():
    labels = pd.Series(CLASSES).repeat([34, 213, 2617, 2494])
    assert minority_classes(labels, SETTINGS.minority_below) == ["0", "1"]


@given(skewed_labels)
def test_no_subject_or_copy_crosses_a_fold(labels):
    table = table_of(labels)
    for fold in make_folds(table, Task(CLASSES), plan_copies(table, SETTINGS, None)):
        rows = table[table.fold == fold.number]
        training = rows[rows.split == "train"]
        assert {clip.clip_id for clip in fold.train.clips} == set(training.clip_id)
        assert not set(fold.train.subjects) & set(rows[rows.split != "train"].subject)
        assert not set(fold.validation.subjects) & set(rows[rows.split != "validation"].subject)
        assert not any(clip.copy for clip in fold.validation.clips)
        rare = training.label.isin(minority_classes(training.label, SETTINGS.minority_below))
        assert len(fold.train.clips) == len(training) + 6 * rare.sum()


@given(skewed_labels, st.sampled_from(CLASSES))
def test_a_fold_s_test_labels_change_nothing_that_it_trains_on(labels, other):
    table = table_of(labels)
    tested = table.clip_id.isin(table.query("fold == 0 and split == 'test'").clip_id)
    changed = table.assign(label=table.label.mask(tested, other))
    before, after = (
        make_folds(t, Task(CLASSES), plan_copies(t, SETTINGS, None)) for t in (table, changed)
    )
    assert before[0] == after[0]


def test_classes_can_be_named_and_copies_capped():
    table = table_of(list("0123") * 6)
    copies = plan_copies(table, AugmentSettings(classes=[2]), 2)
    assert {copy.clip_id for copy in copies} == set(table[table.label == "2"].clip_id)
    assert {copy.recipe.kind for copy in copies} == {"noise", "translate"}
    with pytest.raises(UserError, match=r"augment.classes names \['7'\]"):
        plan_copies(table, AugmentSettings(classes=[7]), None)


@given(st.text(max_size=8))
def test_a_draw_follows_the_content_and_keeps_to_its_range(content):
    recipe = draw_recipe("translate", content, SETTINGS)
    assert recipe == draw_recipe("translate", content, SETTINGS)
    assert recipe != draw_recipe("translate", content + "x", SETTINGS)
    assert all(abs(value) <= 0.1 for value in recipe.values.values())
