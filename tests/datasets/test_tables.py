import json
import unicodedata

import openpyxl
import pytest

from engagement.runtime.errors import UserError
from tests.datasets.support import (
    column,
    index,
    left_out,
    never_check,
    people,
    rows_of,
    write_dataset,
    write_table,
    write_videos,
)

CLEAN = """file,subject,label,split
clips/001.mp4,01,0,train
clips/002.mp4,01,0.5,train
clips/café au lait.mp4,02,2,validation
clips/take.2.mp4,03,2,test
"""
MANIFEST = [
    ["001", "clips/001.mp4", "01", "train", "0"],
    ["002", "clips/002.mp4", "01", "train", "0.5"],
    ["café au lait", "clips/café au lait.mp4", "02", "validation", "2"],
    ["take.2", "clips/take.2.mp4", "03", "test", "2"],
]
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)

SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "quoted decimal comma": CLEAN.replace("0.5", '"0,50"'),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "header case and spaces": " File Name , Subject_ID,LABEL ,Split \n" + BODY,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Labels, second round\nsep=,\n\n" + CLEAN,
    "repeated header": HEADER + LINES[0] + CLEAN,
    "total": CLEAN + "Total,,4.5,\n",
    "2.0 for 2": CLEAN.replace(",2,", ",2.0,"),
    "no extension": CLEAN.replace(".mp4", ""),
    "another extension": CLEAN.replace(".mp4", ".AVI"),
    "no folder": CLEAN.replace("clips/", ""),
    "zeros lost": CLEAN.replace("clips/001.mp4", "1").replace("clips/002.mp4", "2.0"),
    "subject spelled two ways": CLEAN.replace("002.mp4,01", "002.mp4,1.0"),
    "padded with NUL": CLEAN.replace("002.mp4,01", "002.mp4\0,01\0\0"),
    "Windows separators": CLEAN.replace("clips/", ".\\Clips\\"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "other split names": CLEAN.replace("validation", "Val").replace("test", "Testing"),
    "other order": HEADER + "".join(reversed(LINES)),
}
REJECTED = {
    "Latin-1": (CLEAN.encode("latin-1"), "line 4: the text is not UTF-8"),
    "UTF-16": (CLEAN.encode("utf-16"), "not UTF-8"),
    "empty": ("", "found no header"),
    "header only": (HEADER, "lists no clips"),
    "unknown header": (CLEAN.replace("label", "mood"), "line 1: found no header.*dataset.columns"),
    "two label columns": (CLEAN.replace("split", "Label"), "any of the columns label, Label"),
    "unquoted decimal comma": (CLEAN.replace("0.5", "0,5"), "line 3: 5 values"),
    "open quote": (CLEAN.replace("clips/002", '"clips/002'), "line 3: .*quotes"),
    "label without a file": (CLEAN + ",03,2,test\n", "line 6: a label has no file"),
    "word among numbers": (CLEAN.replace("0.5", "#DIV/0!"), "line 3: the label '#DIV/0!'"),
    "conflicting labels": (CLEAN + "001,01,2,train\n", "conflicting labels.*line 2.*line 6"),
    "clip in two splits": (CLEAN + "001,01,0,test\n", "conflicting splits"),
    "subject in two splits": (CLEAN.replace(",03,", ",1,"), "subject '01' is in train.* and test"),
    "one subject blank": (CLEAN.replace(",03,", ",,"), "line 5: .* has no subject"),
    "one split blank": (CLEAN.replace(",test", ","), "line 5: there is no split"),
    "unknown split": (CLEAN.replace(",test", ",holdout"), "line 5: .*'holdout'.*split_names"),
    "no training clips": (CLEAN.replace("train", "test"), "train split is empty"),
    "one class": (CLEAN.replace(",0,", ",2,").replace("0.5", "2"), "fewer than two classes: 2"),
    "parent folder": (CLEAN.replace("clips/001", "../001"), "line 2: .*leaves the dataset"),
    "absolute path": (CLEAN.replace("clips/001", "/videos/001"), "line 2: .*is absolute"),
    "drive letter": (CLEAN.replace("clips/001", "D:\\001"), "line 2: .*is absolute"),
    "wrong folder": (CLEAN.replace("clips/001", "other/001"), "other/001.mp4 has no video"),
    "added zeros": (CLEAN.replace("001", "0001"), "0001.mp4 has no video"),
}


@pytest.fixture
def root(tmp_path):
    write_videos(tmp_path, [row[1] for row in MANIFEST])
    return tmp_path


def manifest(root, **settings):
    return rows_of(index(root, **settings))


@pytest.mark.parametrize("form", SAME)
def test_forms_that_give_the_clean_manifest(root, form):
    (root / "labels.csv").write_bytes(SAME[form].encode())
    assert manifest(root, max_left_out=0) == MANIFEST


@pytest.mark.parametrize("form", REJECTED)
def test_forms_that_are_rejected_with_their_cause(root, form):
    content, message = REJECTED[form]
    (root / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UserError, match=message):
        index(root, check=never_check)


def test_a_workbook_with_a_title_numbers_and_several_sheets(root):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("round 1")
    for row in (["Study"], [], [None, *HEADER.strip().split(",")], [None, 1, "01", 0, "train"]):
        sheet.append(row)
    for _, path, subject, split, label in MANIFEST[1:]:
        sheet.append([None, path, subject, float(label), split])
    workbook.save(root / "labels.xlsx")
    (root / "~$labels.xlsx").touch()
    assert manifest(root) == MANIFEST

    workbook.copy_worksheet(sheet)
    workbook.save(root / "labels.xlsx")
    with pytest.raises(UserError, match=r"dataset\.sheet .* round 1, round 1 Copy"):
        index(root)
    assert manifest(root, sheet="round 1") == MANIFEST


def test_json_records(root):
    names = ("id", "path", "subject", "split", "label")
    records = [dict(zip(names, row, strict=True)) for row in MANIFEST]
    (root / "data.json").write_text(json.dumps(records))
    assert manifest(root) == MANIFEST


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("labels.xlsx", CLEAN, "not a readable workbook"),
        ("labels.xls", "", "Save it as xlsx or CSV"),
        ("labels.json", '{"001": 0,\n002}', "labels.json, line 2"),
        ("labels.json", "[1, 2]", "is not a table"),
        ("labels.json", '{"001": 0, "001": 1}', "conflicting labels"),
        ("people.csv", "file,subject\n001,a\n002,b\n", "found no header.*format to folders"),
    ],
)
def test_files_that_are_no_label_table(root, name, content, message):
    (root / name).write_text(content, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        index(root, check=never_check)


@pytest.mark.parametrize("top", ["", "Round 2\n", "Film,Wer,Note,Teil\n", HEADER])
def test_columns_by_position_with_or_without_a_header(root, top):
    (root / "labels.csv").write_text(top + BODY, encoding="utf-8")
    columns = {"file": 1, "subject": 2, "label": 3, "split": 4}
    assert manifest(root, columns=columns, max_left_out=0) == MANIFEST


def test_two_columns_need_no_header(root):
    (root / "scores.csv").write_text("001;0\n002;0,5\ntake.2;0,5\n")
    assert column(index(root), "label") == {"001": "0", "002": "0.5", "take.2": "0.5"}


def test_a_misspelt_column_or_file_is_named(root):
    (root / "labels.csv").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(UserError, match=r"no column 'who' among file, .*columns\.subject"):
        index(root, columns={"subject": "who"})
    with pytest.raises(UserError, match=r"lables\.csv: No such file"):
        index(root, label_files="lables.csv")
    with pytest.raises(UserError, match="leaves the dataset"):
        index(root, label_files="../labels.csv")
    with pytest.raises(UserError, match="found no header with the columns 'file' and 'boredom'"):
        index(root, target="boredom")


def test_a_manifest_reads_back_as_a_label_table(root):
    (root / "labels.csv").write_text(CLEAN, encoding="utf-8")
    index(root).manifest().to_csv(root / "clips.csv", index=False)
    assert manifest(root, label_files="clips.csv") == manifest(root) == MANIFEST


def test_two_label_tables_are_ambiguous(root):
    for name in ("labels.csv", "labels_old.csv"):
        (root / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises(UserError, match=r"labels\.csv, labels_old\.csv. Set dataset\.label_files"):
        index(root)


def test_paths_may_be_relative_to_the_table(root):
    (root / "meta").mkdir()
    (root / "meta/data.csv").write_text(CLEAN.replace("clips/", "../clips/"), encoding="utf-8")
    (root / "ages.csv").write_text("subject,age\n01,20\n")
    assert manifest(root) == MANIFEST


def test_names_that_repeat_are_told_apart_by_split_or_subject(tmp_path):
    for split in ("train", "val", "test"):
        write_videos(tmp_path, [f"{split}/{split}{n}/a.mp4" for n in (0, 1)])
        rows = [["a", n, f"{split}{n}"] for n in (0, 1)]
        write_table(tmp_path / f"{split}.csv", [["file", "label", "subject"], *rows])
    found = index(tmp_path)
    assert column(found, "subject") == {
        f"{split}{n}_a": f"{split}{n}" for split in ("train", "val", "test") for n in (0, 1)
    }
    assert found.audit.by_split == {"train": 2, "validation": 2, "test": 2}


def test_a_name_that_fits_two_videos_is_ambiguous(root):
    write_videos(root, ["clips/01.mp4"])
    (root / "labels.csv").write_text(CLEAN.replace("clips/001.mp4", "1"), encoding="utf-8")
    with pytest.raises(UserError, match=r"line 2: '1' could be any of clips/001.mp4, clips/01.mp4"):
        index(root)


@pytest.mark.parametrize("blank", ["", "NA", "nan"])
def test_a_blank_label_leaves_the_clip_unlabelled(tmp_path, blank):
    write_dataset(tmp_path, [*people(3), ["x.mp4", blank, "s1"]])
    assert left_out(index(tmp_path, max_left_out=0)) == [("x.mp4", "unlabelled")]
