"""`engagement evaluate`, with the small project's models."""

import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from engagement import Predictor, UserError
from engagement.cli.evaluate import evaluate as evaluate_command
from engagement.evaluation.report import files
from engagement.evaluation.report.figures import Figures
from engagement.models.marks import mark_clips, recognise
from engagement.models.task import Levels
from engagement.pipeline.commands import evaluate
from engagement.pipeline.external.classes import merge_classes
from engagement.pipeline.external.evaluation import _write
from engagement.store.tables import read_table
from tests.projects import Project

WORDS = {"0": "asleep", "1": "restless", "2": "watching", "3": "keen"}


@pytest.fixture
def clips(built):
    tables = (
        read_table(built / f"data/index/{name}.csv") for name in ("videos", "labels", "folds")
    )
    return next(tables).merge(next(tables)).merge(next(tables))


@pytest.fixture
def other(built, tmp_path, monkeypatch):
    """A function that makes another dataset of some of the project's clips, under new names."""
    shutil.copytree(built / "data/cache", tmp_path / "cache", copy_function=os.link)
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        files, "draw_figures", lambda _: Figures([], {})
    )  # the command's test draws

    def make(rows, **columns):
        (root := tmp_path / "other").mkdir()
        names = [f"x{row.clip_id}{row.path[-4:]}" for row in rows.itertuples()]
        for path, name in zip(rows.path, names, strict=True):
            shutil.copy(built / "data/raw" / path, root / name)
        table = rows[["subject", "label"]].assign(file=names, **columns)
        table.to_csv(root / "labels.csv", index=False)
        return root

    return make


def test_the_command_gives_scikit_learn_s_scores_for_the_pipeline_s_answers(
    built, clips, other, tmp_path
):
    rows = clips[clips.split == "test"]
    root = other(rows, label=rows.label.map(WORDS), seat=["front", "back"] * 4)
    shell, mapping = Project(tmp_path), [f"--map={word}={level}" for level, word in WORDS.items()]
    shell.run("git", "init", "--quiet")
    options = "--model", built / "models/pooled", "--out", "out", "--group", "seat"
    run = shell.run("engagement", "evaluate", root, *options, *mapping)
    assert "features@face: 0 computed, 8 reused" in run.text
    assert not run.computed

    ours, stage = (
        read_table(file, numbers="p_.*").query("split == 'test'")
        for file in (tmp_path / "out/predictions.csv", built / "results/predictions/pooled.csv")
    )
    assert ours.filter(like="p_").columns.tolist() == stage.filter(like="p_").columns.tolist()
    assert ours.filter(regex="^p_").to_numpy() == pytest.approx(
        stage.filter(regex="^p_").to_numpy(), abs=1e-5
    )
    assert ours.label.tolist() == rows.label.tolist()
    found, pair = (
        json.loads((tmp_path / "out/metrics.json").read_text()),
        (ours.label, ours.predicted),
    )
    expected = {
        "accuracy": metrics.accuracy_score(*pair),
        "macro_f1": metrics.f1_score(*pair, average="macro"),
        "quadratic_kappa": metrics.cohen_kappa_score(*pair, weights="quadratic"),
    }
    assert {name: found["test"][name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert found["clips_seen_in_training"] == found["clips_of_seen_people"] == 0
    assert "keen as 3" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/figures/groups-seat.pdf").exists()
    for name in shell.run("git", "ls-files", "--others", "--exclude-standard", "out").text.split():
        assert "groups-" not in name
        assert rows.subject.iloc[0].encode() not in (tmp_path / name).read_bytes()


def test_training_clips_are_noticed_though_the_model_names_none(built, clips, other, tmp_path):
    description = (built / "models/pooled/model.json").read_text()
    assert not any(name in description for name in [*clips.clip_id, *clips.sha256.str[:12]])
    seen = clips.groupby("split").head(2).query("split != 'test'")
    rows = pd.concat([seen, clips[clips.split == "test"]])
    # One test clip is said to be of a person who was trained on.
    root = other(rows, subject=[*rows.subject[:-1], seen.subject.iloc[0]], split=rows.split)
    arguments = root, built / "models/pooled", tmp_path / "out"
    with pytest.warns(UserWarning, match=r"4 of .* left out.*TOO HIGH.* in 1 of the other"):
        found = evaluate(*arguments)
    assert (found["clips"], found["clips_seen_in_training"], found["clips_left_out"]) == (8, 4, 4)
    with pytest.raises(UserError, match=r"trained on all 2 clips.*--include-seen"):
        evaluate(*arguments, split="validation")
    with pytest.raises(UserError, match="has no spare split"):
        evaluate(*arguments, split="spare")
    with pytest.warns(UserWarning, match="TOO HIGH: the model was trained on 4 of the clips"):
        assert evaluate(*arguments, include_seen=True)["clips"] == 12
    assert "was trained on 4 of" in (tmp_path / "out/comparison.tex").read_text()


def test_marks_tell_a_recording_s_used_times_from_its_others():
    def videos(*rows):
        return pd.DataFrame(rows, columns=["sha256", "start_s", "end_s"]).astype({"start_s": float})

    marks = mark_clips(videos(("a", 10, 20), ("a", 0, 10), ("a", 40, 50), ("b", None, None)), "key")
    assert sorted(marks.values()) == [[], [(0, 20), (40, 50)]]
    asked = videos(("a", 15, 25), ("a", 19.99, 40), ("a", None, None), ("b", 5, 6), ("c", 0, 10))
    found = recognise(asked, marks, "key")
    assert found.seen.tolist() == [True, False, True, True, False]
    assert found.known_source.tolist() == [True] * 4 + [False]
    assert not recognise(asked, marks, "another key").known_source.any()


@pytest.mark.filterwarnings("ignore:.*synthetic demo")
@pytest.mark.parametrize("name", ["pooled", "refeip"])
def test_an_older_model_s_joined_classes_sum_what_predict_gives(
    built, clips, other, tmp_path, name
):
    model = shutil.copytree(built / f"models/{name}", tmp_path / "model")
    description = json.loads((model / "model.json").read_text())
    kept = "preset", "synthetic", "clips", "subjects", "training"
    description["trained_on"] = {key: description["trained_on"][key] for key in kept}
    (model / "model.json").write_text(json.dumps(description))
    root = other(clips[clips.split == "test"][:3], label=["Low", "high", "absent"])
    merge = {0: "low", 1: "low", 2: "high", 3: "high"}
    with pytest.warns(UserWarning, match="does not record its training clips"):
        found = evaluate(root, model, tmp_path / "out", merge=merge, labels={"absent": ""})
    assert (found["clips"], found["clips_seen_in_training"]) == (2, None)
    first = read_table(tmp_path / "out/predictions.csv", numbers="p_.*").iloc[0]
    window = Predictor(model).predict(next(root.glob(f"{first.clip_id}.*"))).iloc[0]
    assert first.label == "low"
    assert first.p_high == pytest.approx(window.p_2 + window.p_3, abs=2e-3)


def test_a_second_run_replaces_only_its_own_figures(tmp_path):
    def write(*figures):
        names = ["comparison.md", *(f"figures/{name}" for name in figures)]
        _write(tmp_path, {}, dict.fromkeys(names, b"ours"))

    write("old.pdf", "same.pdf")
    (tmp_path / "figures/drafts").mkdir()
    (tmp_path / "figures/mine.pdf").write_text("mine")
    write("same.pdf")
    with pytest.raises(UserError, match=r"mine\.pdf exists"):
        write("mine.pdf")
    assert {f.name for f in (tmp_path / "figures").iterdir()} == {"drafts", "mine.pdf", "same.pdf"}
    assert (tmp_path / "figures/mine.pdf").read_text() == "mine"


def test_joining_levels_that_are_not_neighbours_leaves_no_order():
    levels = Levels(list("012"))
    assert merge_classes(levels, {"0": "a", "1": "a"})[0].ordered
    assert not merge_classes(levels, {"0": "a", "2": "a"})[0].ordered


def test_mistakes_are_explained_and_nothing_of_the_user_s_is_overwritten(
    built, clips, other, tmp_path
):
    root = other(clips[clips.split == "test"][:2], label=["bored", "keen"])
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/metrics.json").write_text("{}")
    (tmp_path / "empty.yaml").write_text("groups: []")
    mapped = {"labels": {"bored": 0, "keen": 3}}
    with pytest.raises(UserError, match="takes one --model"):
        evaluate_command(root, [tmp_path / "a", tmp_path / "b"], tmp_path / "out")
    for options, message in (
        ({}, "labels bored, keen, but the model's classes are 0, 1, 2, 3"),
        ({"labels": {"bord": 0}}, "--map names bord"),
        ({"labels": {"bored": 7}}, "--map leads to 7"),
        ({"merge": dict.fromkeys(np.arange(4), "all")}, "two or more classes"),
        (mapped | {"split": "test"}, "has no splits"),
        ({"groups": ["age"]}, "no label table has such a column"),
        ({"settings": tmp_path / "empty.yaml"}, "has no `dataset` section"),
        ({"out": root / "out"}, "inside the dataset"),
        ({"out": tmp_path / "mine"}, "not an earlier output"),
    ):
        with pytest.raises(UserError, match=re.escape(message)):
            evaluate(root, built / "models/pooled", **{"out": tmp_path / "out"} | options)
