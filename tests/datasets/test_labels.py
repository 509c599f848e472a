import pytest

from engagement.runtime.errors import UserError
from tests.datasets.support import column, index, write_dataset


def classes_of(root, labels, **settings):
    write_dataset(root, [[f"{n}.mp4", label] for n, label in enumerate(labels)])
    found = index(root, **settings)
    return found.classes, found.ordered, list(column(found, "label").values())


@pytest.mark.parametrize(
    ("labels", "settings", "classes", "ordered", "result"),
    [
        ("10 2 -1 2.0", {}, "-1 2 10", True, "10 2 -1 2"),
        ("low high Low. low", {}, "high low", False, "low high low low"),
        ("low high low", {"label_order": ["Low", "High"]}, "Low High", True, "Low High Low"),
        ("a c a", {"label_order": ["a", "b", "c"]}, "a b c", True, "a c a"),
        ("1 2 3", {"label_order": [3, 2, 1]}, "3 2 1", True, "1 2 3"),
        (
            "0 1 2 3",
            {"merge_labels": {"no": [0, 1], "yes": [2, 3]}},
            "no yes",
            True,
            "no no yes yes",
        ),
        ("0 1 2 3", {"merge_labels": {1: [0, 1]}}, "1 2 3", True, "1 1 2 3"),
        ("0 1 2 3", {"merge_labels": {0: [0, 1], 1: [2, 3]}}, "0 1", True, "0 0 1 1"),
        ("0 1 2", {"merge_labels": {"ends": [0, 2]}}, "ends 1", False, "ends 1 ends"),
        ("a b c", {"merge_labels": {"z": ["a", "b"]}}, "c z", False, "z z c"),
        ("a b C", {"merge_labels": {"c": ["a"]}}, "b c", False, "c b c"),
        (
            "a b c",
            {"merge_labels": {"z": ["a", "b"]}, "label_order": ["z", "c"]},
            "z c",
            True,
            "z z c",
        ),
        (
            "a b c",
            {"merge_labels": {"z": ["a", "b"]}, "label_order": ["c", "b", "a"]},
            "c z",
            True,
            "z z c",
        ),
    ],
)
def test_classes_and_their_order(tmp_path, labels, settings, classes, ordered, result):
    found = classes_of(tmp_path, labels.split(), **settings)
    assert found == (classes.split(), ordered, result.split())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label_order": ["a", "b"]}, "line 4: the label 'c' is not among a, b"),
        ({"label_order": ["a", "b", "c", "A"]}, "label_order lists a twice"),
        ({"merge_labels": {"x": ["a", "b"], "y": ["b"]}}, "merge_labels lists b twice"),
        ({"merge_labels": {"x": ["a", "b", "c"]}}, "fewer than two classes: x"),
        ({"drop_labels": ["a", "b", "c"]}, "fewer than two classes: none"),
    ],
)
def test_settings_that_do_not_fit_the_labels(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        classes_of(tmp_path, "abc", **settings)


def test_a_label_in_the_settings_that_no_clip_has_is_noted(tmp_path):
    write_dataset(tmp_path, [[f"{n}.mp4", label] for n, label in enumerate("abc")])
    notes = index(tmp_path, drop_labels=["d"], merge_labels={"x": ["a", "bb"]}).audit.notes
    assert "No clip has these labels that the settings drop or merge: d, bb." in notes
