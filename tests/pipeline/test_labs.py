"""A lab's own kinds of labels and sources, from the dataset to the report and `predict`."""

import json

import numpy as np
import pandas as pd

import engagement
from engagement.datasets.sources.face_tables import DEFAULT_COLUMNS
from engagement.store.tables import read_table
from tests.projects import Project


def test_one_project_trains_a_score_and_levels_on_the_same_features(project):
    clips = read_table(project / "data/index/videos.csv").merge(
        read_table(project / "data/index/labels.csv")
    )
    scores = 20 * clips.label.astype(int) + clips.index / 10
    table = {"file": clips.path, "subject": clips.subject, "effort": scores, "level": clips.label}
    pd.DataFrame(table).to_csv(project / "data/raw/study.csv", index=False)
    dataset = {
        "root": "data/raw",
        "label_files": "study.csv",
        "target": "effort",
        "continuous": True,
    }
    pooled = {"streams": ["face"], "network": {"name": "pooled"}}
    project.set_params(
        {
            "dataset": dataset | {"other_targets": ["level"]},
            "streams": {"face": project.params()["streams"]["face"]},
            "models": {"effort": pooled, "level": pooled | {"target": "level"}},
        }
    )
    assert project.repro().computed == {}
    effort, level = (
        json.loads((project / f"metrics/{n}.json").read_text())["test"] for n in ("effort", "level")
    )
    assert effort["mae"] < effort["mean_baseline_mae"]
    assert "quadratic_kappa" in level
    assert "| training mean " in (project / "results/report/comparison.md").read_text()
    assert "| majority class " in (project / "results/report/comparison-level.md").read_text()

    stored = (
        read_table(project / "results/predictions/effort.csv", numbers="predicted")
        .query("split == 'test'")
        .iloc[0]
    )
    models = "--model", "models/effort", "--model", "models/level"
    project.run(
        "engagement",
        "predict",
        project.video(f"{stored.clip_id}.*"),
        *models,
        "--out",
        "w.csv",
        "--plots",
        "plots",
    )
    windows = pd.read_csv(project / "w.csv").set_index("target")
    assert abs(windows.score["effort"] - stored.predicted) < 0.01
    assert windows.label.notna().to_dict() == {"effort": False, "level": True}
    assert len(list((project / "plots").glob("*.png"))) == 2


def test_openface_tables_with_failed_rows_and_no_videos_train_and_predict(tmp_path):
    random, names, rows = np.random.default_rng(0), DEFAULT_COLUMNS["openface"], []
    (tmp_path / "tables").mkdir()
    for clip in range(30):
        table = pd.DataFrame(1.0, range(10), names)
        table["AU12_r"] = random.normal(1 + clip % 2, 0.1, 10)
        failed = np.arange(10) < clip % 5
        table[failed] = 9
        facts = {"frame": range(1, 11), "timestamp": np.arange(10) / 5, "confidence": 1}
        first = pd.DataFrame(facts).assign(success=1 - failed)
        first.join(table).to_csv(tmp_path / f"tables/{clip}.csv", index=False)
        rows.append((f"{clip}.csv", ["flat", "smile"][clip % 2], clip // 6))
    labels = pd.DataFrame(rows, columns=["file", "label", "subject"])
    labels.to_csv(tmp_path / "tables/labels.csv", index=False)
    engagement.init(tmp_path / "project", dataset=tmp_path / "tables", models=["behaviour"])
    project = Project(tmp_path / "project")
    project.set_params({"streams.behaviour": {"frames": 10, "crop": "none", "encoder": "table"}})
    project.repro()
    assert json.loads((project / "metrics/behaviour.json").read_text())["test"]["accuracy"] == 1
    windows = engagement.Predictor(project / "models/behaviour").predict(
        tmp_path / "tables/3.csv", reasons=1
    )
    assert windows[["label", "face_rate", "reason_1"]].values.tolist() == [
        ["smile", 0.7, "AU12_r high"]
    ]
