"""A continuous score and further targets, from one set of features to the report and `predict`."""

import json

import pandas as pd

from engagement.store.tables import read_table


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
