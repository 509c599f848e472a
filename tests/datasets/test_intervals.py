"""Times in label tables, windows, and several raters."""

import datetime
import shutil

import numpy as np
import openpyxl
import pytest

from engagement.datasets.audit import describe_audit
from engagement.datasets.labelling.boxes import SIDES
from engagement.datasets.labelling.times import TimeColumn
from engagement.runtime.errors import UserError
from tests.datasets.support import column, index, left_out, write_table
from tests.videos import write_numbered_video

HEADER = ["file", "start", "end", "label", "rater"]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for number, name in enumerate("abc"):
        write_numbered_video(folder / f"{name}.mp4", 120, first=number, fps=2, width=24, height=8)
    return folder


@pytest.fixture
def study(recordings, tmp_path):
    """Indexes three recordings of a minute, each with the same rows."""
    shutil.copytree(recordings, tmp_path, dirs_exist_ok=True)

    def run(rows, header=HEADER, **settings):
        body = [[name, *row] for name in "abc" for row in rows]
        write_table(tmp_path / "labels.csv", [header[: len(body[0])], *body])
        return index(tmp_path, **settings)

    return run


def clips_of_a(found):
    return found.manifest().query("path == 'a.mp4'")[["start_s", "end_s", "label"]].values.tolist()


@pytest.mark.parametrize(
    ("header", "cell", "seconds"),
    [
        ("start", "75", 75),
        ("start", "75,5", 75.5),
        ("start", "1.250", 1.25),
        ("start", "1:15", 75),
        ("start", "75:00", 4500),
        ("start", "01:01:15,250", 3675.25),
        ("start", "1 min 15 s", 75),
        ("start", "1500ms", 1.5),
        ("Start (ms)", "1500", 1.5),
        ("startMs", "1500", 1.5),
        ("start_min", "1.5", 90),
        ("Begin Time - ss.msec", "1.5", 1.5),
        ("start (hh:mm)", "1:15", 4500),
    ],
)
def test_times_as_people_type_them(header, cell, seconds):
    assert TimeColumn.of(header, [cell]).seconds(cell) == seconds


def test_the_other_times_say_whether_a_comma_is_decimal():
    assert TimeColumn.of("start", ["0,280", "1,250"]).seconds("1,250") == 1.25
    for header, cells in (("start", ["1,250"]), ("start", ["1.250", "0,5"]), ("ms", ["1.250"])):
        with pytest.raises(ValueError, match="could be 1250"):
            TimeColumn.of(header, cells).seconds(cells[0])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["soon", 20, "y"], "the start, 'soon', is not a time"),
        ([10, "0:75", "y"], "the end, '0:75', is not a time"),
        ([10, "00:00:20:12", "y"], "is not a time"),
        ([-1, 20, "y"], "is negative"),
        ([10, "", "y"], "the end, '', is not a time"),
        ([20, 20, "y"], "not after its start"),
        ([10, 20000, "y"], r"a.mp4 lasts 60.0 s.*start_ms"),
        ([5, 20, "y"], r"'y' overlaps 'x' \(labels.csv, line 2\)"),
        (["", "", "y"], "has no start and end here"),
    ],
)
def test_an_impossible_interval_names_its_row(study, row, message):
    with pytest.raises(UserError, match=f"^labels.csv, line 3: .*{message}"):
        study([[0, 10, "x"], row])


@pytest.mark.parametrize(
    ("names", "message"),
    [(["start", "note"], "one for the end"), (["start_frame", "end_frame"], "count frames")],
)
def test_times_that_cannot_be_used_are_never_ignored(study, names, message):
    with pytest.raises(UserError, match=f"line 1: .*{message}"):
        study([[0, 10, "x"], [10, 20, "y"]], ["file", *names, "label"])


def test_a_spreadsheet_s_time_cells(study, tmp_path):
    times = [datetime.time(0, 0, 1, 500000), datetime.timedelta(seconds=20), datetime.time(0, 1)]
    rows = [[name, *times[n : n + 2], n] for name in "abc" for n in range(2)]
    write_table(path := tmp_path / "labels.xlsx", [HEADER[:4], *rows])
    assert clips_of_a(index(tmp_path)) == [[1.5, 20, "0"], [20, 60, "1"]]
    workbook = openpyxl.load_workbook(path)
    workbook.active["C3"].number_format = "h:mm"
    workbook.save(path)
    with pytest.raises(UserError, match=r"row 3: .*hours and minutes"):
        index(tmp_path)


def test_windows_keep_to_one_split_and_keep_their_ids(study):
    found = study([[1, 23, "x"], [23, 26, "y"], [30, 47, "y"]], window_s=10)
    assert [clip[:2] for clip in clips_of_a(found)] == [
        *([1, 11], [11, 21], [23, 26], [30, 40], [40, 47])
    ]
    assert list(found.videos.span_s[:5]) == [9.5, 9.5, 2.5, 9.5, 6.5]
    assert set(found.manifest().groupby("path").split.nunique()) == {1}
    corrected = study([[1, 23, "x"], [24, 26, "y"], [30, 47, "y"]], window_s=10)
    changed = column(corrected, "split").items() - column(found, "split").items()
    assert {name for name, _ in changed} == {f"{name}@00024000-00026000" for name in "abc"}


def test_subjects_who_share_a_recording_share_a_split(study, tmp_path):
    rows = [[name, 9 * n, 9 * n + 9, n, f"{name}{n}"] for name in "abc" for n in range(2)]
    write_table(tmp_path / "labels.csv", [[*HEADER[:4], "subject"], *rows])
    assert set(index(tmp_path).manifest().groupby("path").split.nunique()) == {1}
    rows = [[*row[:4], ("train", "test")[row[3]]] for row in rows]
    write_table(tmp_path / "labels.csv", [[*HEADER[:4], "split"], *rows])
    with pytest.raises(UserError, match="Keep all of a recording in one split"):
        index(tmp_path)


VOTES = [[0, 10, 1, 1, 1], [10, 20, 1, 3, 3], [20, 30, 1, 2, 3], [30, 40, 2, 2, ""]]
BY_COLUMN = [*HEADER[:3], "Rater 1", "Rater 2", "Rater 3"]


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ({}, "1 3 2"),
        ({"consensus": "unanimous"}, "1 2"),
        ({"consensus": "median"}, "1 3 2 2"),
        ({"consensus": "mean"}, "1 2 2 2"),
        ({"min_raters": 3}, "1 3"),
        ({"continuous": True}, "1 2.333333333 2 2"),
        ({"score_levels": {"high": 2.2, "low": 0}}, "low high low low"),
    ],
)
def test_consensus_of_raters_as_columns_and_as_rows(study, settings, labels):
    found = study(VOTES, BY_COLUMN, **settings)
    assert [label for *_, label in clips_of_a(found)] == labels.split()
    assert found.audit.left_out_counts()["disputed"] == 3 * (4 - len(labels.split()))
    rows = [[*row[:2], row[1 + n], f"Rater {n}"] for row in VOTES for n in (1, 2, 3)]
    as_rows = study(rows, **settings)
    assert as_rows.labels.equals(found.labels)
    assert as_rows.ratings.equals(found.ratings)


def test_agreement_counts_the_disputed_windows_too(study):
    found = study(VOTES, BY_COLUMN, consensus="unanimous")
    assert (found.audit.raters, found.audit.alpha_level) == (3, "ordinal")
    assert found.audit.alpha == study(VOTES, BY_COLUMN, consensus="median").audit.alpha < 0.5
    assert "3 raters: Krippendorff's alpha is 0." in describe_audit(found.audit, full=False)
    assert found.ratings.values.tolist()[3] == ["a@00030000-00040000", "Rater 1", "2"]
    assert study([[0, 10, "x"], [10, 20, "y"]]).ratings.empty


def test_raters_whose_intervals_do_not_line_up(study):
    rows = [[0, 21, "x", "ann"], [21, 50, "y", "ann"], [1, 25, "x", "ben"], [25, 39, "y", "Ben"]]
    with pytest.raises(UserError, match=r"without lining up\. Set dataset\.window_s"):
        study(rows)
    found = study(rows, window_s=10)
    assert clips_of_a(found) == [[0, 10, "x"], [10, 20, "x"], [30, 40, "y"], [40, 50, "y"]]
    assert left_out(found)[0] == ("a.mp4 from 20 to 30 s", "disputed")
    assert (found.audit.raters, found.audit.alpha_level) == (2, "nominal")


def test_bins_of_a_second_are_pooled(study):
    found = study([[n, n + 1, n / 10] for n in range(28)], window_s=10, continuous=True)
    assert clips_of_a(found) == [[0, 10, "0.45"], [10, 20, "1.45"], [20, 28, "2.35"]]
    assert (found.classes, found.audit.by_class, found.audit.clips) == ([], {}, 9)


def test_many_different_numbers_never_silently_become_classes(study):
    scores = np.random.default_rng(0).random(120).round(2)
    rows = [[n / 2, (n + 1) / 2, score] for n, score in enumerate(scores)]
    with pytest.raises(UserError, match=r"look like scores.*continuous.*score_levels"):
        study(rows)
    assert len(study(rows, continuous=False).classes) == len(set(scores))
    with pytest.raises(UserError, match=r"line \d+: the score 0.0\d is below the lowest level"):
        study(rows, score_levels={"low": 0.1, "high": 0.5})


def test_further_targets_change_no_clip(study):
    rows = [[0, 10, "x", 0.5, "b"], [10, 20, "y", "", "a"], [20, 30, "", 0.1, "a"]]
    header = [*HEADER[:4], "Score", "On task"]
    found = study(rows, header, other_targets={"score": {"continuous": True}, "on_task": None})
    assert found.labels.iloc[:2, 2:].to_dict("list") == {
        "label": ["x", "y"],
        "label_score": ["0.5", ""],
        "label_on_task": ["b", "a"],
    }
    assert found.videos.equals(study(rows, header, columns={"label": "label"}).videos)
    with pytest.raises(UserError, match="other_targets names mood"):
        study(rows, header, other_targets=["score", "mood"])


def test_annotation_files_lead_to_the_import_command(study, tmp_path):
    (tmp_path / "a.eaf").touch()
    (tmp_path / "annotations.csv").write_text("Observation id,Behavior,Behavior type\n")
    with pytest.raises(UserError, match=r"a\.eaf, annotations\.csv\. Run `engagement import"):
        index(tmp_path)
    assert "engagement import" not in "".join(study([[0, 10, "x"], [10, 20, "y"]]).audit.notes)


def test_an_export_with_the_usual_columns_is_a_label_table_in_any_case(study, tmp_path):
    header = ["file", "start", "end", "label", "Observation id", "Behavior type"]
    rows = [[f"{name}.mp4", n, n + 1, n, "o", "STATE"] for name in "abc" for n in range(2)]
    write_table(tmp_path / "LABELS.CSV", [header, *rows])
    assert index(tmp_path).audit.clips == 6


def test_a_whole_recording_keeps_its_span_beside_another_person_s_interval(study):
    rows = [[0, 10, "x", 0, 0, 8, 8], ["", "", "y", 12, 0, 20, 8]]
    assert list(study(rows, [*HEADER[:4], *SIDES]).videos.span_s[:2]) == [9.5, 10]


def test_one_subject_s_two_boxes_need_one_label_or_two_raters(study):
    header = ["file", "label", "rater", *SIDES]
    rows = [["x", "ann", 0, 0, 8, 8], ["y", "ann", 12, 0, 20, 8]]
    with pytest.raises(UserError, match=r"line 3: .*'y'.*'x' in another box .*line 2.*own subject"):
        study(rows, header, subject_pattern="^.")
    rows[1][1] = "ben"
    with pytest.raises(UserError, match="No clip has a consensus"):
        study(rows, header, subject_pattern="^.")
