"""Runs the YAML blocks of docs/datasets.md on copies of the layouts that they are for."""

import json
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from engagement.datasets.settings import DatasetSettings, SplitSettings
from tests.datasets.daisee_tree import write_daisee_tree
from tests.datasets.support import column, index, left_out, write_table, write_videos

PAGE = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text(encoding="utf-8")


def run_recipe(name, root):
    block = re.search(rf"^### {name}\n.*?```yaml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE)[1]
    params = YAML(typ="safe").load(block)
    return index(root, splits=params.get("splits"), **params["dataset"])


@pytest.mark.parametrize("name", [*DatasetSettings.model_fields, *SplitSettings.model_fields])
def test_every_setting_is_documented(name):
    assert re.search(rf"^\| [^|]*`{name}`", PAGE, re.MULTILINE)


def test_java_sed(real_videos):
    found = run_recipe("java_sed", real_videos / "java_sed")
    assert list(found.audit.by_class.values()) == [40] * 6
    assert found.audit.subjects_by_split["test"] == ["01", "02"]
    assert not found.ordered
    assert found.audit.notes[0].endswith("ignored 'sentence', 'label_code'.")


def test_binary_daisee(tmp_path):
    written = write_daisee_tree(tmp_path, scale=0.005)
    found = run_recipe("DAiSEE", tmp_path)
    assert (found.classes, found.ordered) == (["low", "high"], True)
    assert column(found, "label") == {
        row["clip_id"]: "low" if row["engagement"] in "01" else "high" for row in written.rows
    }
    assert "Unlike the official release: levels are merged or dropped." in found.audit.notes


def test_engagenet(tmp_path):
    levels = ["Not-Engaged", "Barely-engaged", "Engaged", "Highly-Engaged"]
    tables = {"train": "xlsx", "validation": "xlsx", "test": "csv"}
    for subject, (split, suffix) in enumerate(tables.items()):
        names = [f"subject_{subject}_k3x9q_vid_0_{chunk}.mp4" for chunk in range(5)]
        write_videos(tmp_path, [f"{split.title()}/{name}" for name in names])
        rows = zip(range(5), names, [*levels, "SNP(Subject Not Present)"], strict=True)
        table = tmp_path / f"{split}_engagement_labels.{suffix}"
        write_table(table, [["", "chunk", "label"], *rows])
    found = run_recipe("EngageNet", tmp_path)
    assert (found.classes, found.ordered) == (levels, True)
    assert found.audit.subjects_by_split == {"train": ["0"], "validation": ["1"], "test": ["2"]}
    assert found.audit.by_class == dict.fromkeys(levels, 3)
    assert [reason for _, reason in left_out(found)] == ["dropped"] * 3


def test_engagewild(tmp_path):
    rows = [
        [f"subject_{subject}_Vid_{video}", score]
        for subject in (4, 45, 46)
        for video, score in enumerate([0, 0.33, 0.66, 1.0])
    ]
    write_videos(tmp_path, [f"videos/{name}.MP4" for name, _ in rows])
    write_table(tmp_path / "labels.xlsx", rows)
    found = run_recipe("EngageWild", tmp_path)
    assert (found.classes, found.ordered) == (["0", "0.33", "0.66", "1"], True)
    assert found.audit.by_subject == {"4": 4, "45": 4, "46": 4}
    assert column(found, "label")["subject_45_Vid_1"] == "0.33"


def test_cmose(tmp_path):
    levels = ["Highly Disengage", "Disengage", "Engage", "Highly Engage"]
    records = {
        f"video{video}_100_person{person}": {"split": split, "label": label, "embeds": [0.1, 0.2]}
        for video, split in enumerate(["train", "unlabel", "test"])
        for person, label in enumerate(levels)
    }
    write_videos(tmp_path, [f"secondFeature/{key}.mp4" for key in records])
    (tmp_path / "final_data_1.json").write_text(json.dumps(records))
    found = run_recipe("CMOSE", tmp_path)
    assert (found.classes, found.ordered) == (levels, True)
    assert column(found, "label") == {key: record["label"] for key, record in records.items()}
    assert column(found, "split")["video1_100_person0"] == "validation"


def test_folders(tmp_path):
    levels = ["low", "medium", "high"]
    write_videos(tmp_path, [f"{level}/{name}_take1.mp4" for level in levels for name in "abc"])
    found = run_recipe("Folders", tmp_path)
    assert (found.classes, found.ordered) == (levels, True)
    assert found.audit.by_subject == {"a": 3, "b": 3, "c": 3}
    assert column(found, "label")["medium_b_take1"] == "medium"
