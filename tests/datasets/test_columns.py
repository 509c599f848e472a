"""Which columns are read, when that is in doubt, and what the audit says about it."""

import json

import pytest

from engagement.runtime.errors import UserError
from tests.datasets.support import column, index, never_check, people, write_dataset, write_table

NAMED = {"file": "file", "label": "label"}


def write(root, header, extra=("7A",)):
    """The labels, 0 and 1, are in the second column."""
    write_dataset(root, [[*row, *extra] for row in people(3)], header)


@pytest.mark.parametrize(
    ("right", "other"),
    [
        ("engagement", "label"),
        ("score", "class"),
        ("Engagement (1-5)", "class"),
        ("rating", "level"),
        ("label_2", "label"),
    ],
)
def test_two_possible_labels_are_named(tmp_path, right, other):
    write(tmp_path, ["file", right, "subject", other])
    with pytest.raises(UserError) as caught:
        index(tmp_path, check=never_check)
    assert f"columns {right}, {other}. Set dataset.columns.label" in str(caught.value)
    assert index(tmp_path, columns={"label": right}).classes == ["0", "1"]


def test_the_lesson_s_subject_is_not_taken_for_the_person(tmp_path):
    write(tmp_path, ["file", "label", "student", "subject"], ["maths"])
    with pytest.raises(UserError, match=r"student, subject\. Set dataset\.columns\.subject"):
        index(tmp_path, check=never_check)
    assert len(index(tmp_path, columns={"subject": "student"}).audit.by_subject) == 3


def test_a_doubtful_table_is_not_passed_over_in_the_search(tmp_path):
    write(tmp_path, ["file", "label", "subject", "note"])
    (tmp_path / "labels.csv").unlink()
    records = [{"file": file, "score": label, "class": "7A"} for file, label, _ in people(3)]
    (tmp_path / "data.json").write_text(json.dumps(records))
    with pytest.raises(UserError, match=r"data\.json: the label could be in any"):
        index(tmp_path, check=never_check)


def test_the_audit_names_used_and_ignored_columns(tmp_path):
    write(tmp_path, ["file", "label", "subject", "", "label_code"], [1, 2])
    assert index(tmp_path).audit.notes[0] == (
        "labels.csv: used 'file' as the file, 'label' as the label, 'subject' as the subject; "
        "ignored column 4, 'label_code'."
    )
    write_table(tmp_path / "labels.csv", people(3))
    assert index(tmp_path, columns={"file": 1, "label": 2}).audit.notes[0] == (
        "labels.csv: used column 1 as the file, column 2 as the label; ignored column 3."
    )


def test_merged_subjects_are_named(tmp_path):
    subjects = ["1", "01", "Ann", "ann", "3", "3"]
    write_dataset(tmp_path, [[f"{n}.mp4", n % 2, who] for n, who in enumerate(subjects)])
    audit = index(tmp_path).audit
    assert len(audit.by_subject) == 3
    assert any("one subject each: 01 = 1, Ann = ann." in note for note in audit.notes)


@pytest.mark.parametrize(
    "names",
    [
        ("start", "end"),
        ("Start (s)", "Stop (s)"),
        ("Begin Time - ss.msec", "End Time - ss.msec"),
        ("startFrame", "endframe"),
        ("onset", "duration"),
        ("from", "to"),
        ("tmin", "tmax"),
    ],
)
def test_the_ranges_of_files_that_are_already_cut_are_ignored(tmp_path, names):
    write(tmp_path, ["file", "label", "subject", *names], [120, 130])
    for settings in ({"columns": NAMED}, {"intervals": False}):
        found = index(tmp_path, **settings)
        assert column(found, "label")["s1_1"] == "1"
        assert found.audit.notes[0].endswith(f"ignored {names[0]!r}, {names[1]!r}.")


def test_a_file_that_is_longer_than_its_ignored_range_is_not_taken_for_cut(tmp_path):
    write(tmp_path, ["file", "label", "subject", "start", "end"], [2, 5])
    with pytest.raises(UserError, match=r"line 2: s1_0.mp4 lasts 10.0 s.*dataset\.intervals"):
        index(tmp_path, columns=NAMED)


def test_dates_lengths_and_empty_columns_are_no_ranges(tmp_path):
    header = ["file", "label", "subject", "StartDate", "duration", "gender", "end"]
    write(tmp_path, header, ["2024-05-01", 10, "f", ""])
    assert index(tmp_path).audit.clips == 6
