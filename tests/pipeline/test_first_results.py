"""Planning a run, starting with a few people, and reporting before every model is done."""

import json
import re

import pytest

import engagement
from engagement.pipeline.params import Params
from engagement.pipeline.project.compare import compare
from engagement.pipeline.project.planning.plan import make_plan
from engagement.pipeline.project.planning.text import print_plan
from engagement.pipeline.project.report import report_finished
from engagement.pipeline.project.status import read_status
from engagement.pipeline.stages.code import check_params
from engagement.runtime.registry import Registry
from engagement.store.shards import ClipStore
from engagement.store.tables import read_table
from tests.projects import CLIPS, COPIES, REPOSITORY, SMALL, Project


@pytest.fixture
def enter(monkeypatch):
    """Go into a project, and undo what its commands would change in this process."""
    monkeypatch.setattr(Registry, "plugin_folder", Registry.plugin_folder)
    monkeypatch.setattr("engagement.pipeline.project.planning.plan.set_up_torch", lambda: None)
    monkeypatch.setattr("engagement.pipeline.project.planning.plan._start_up_s", lambda _: 1.0)
    return lambda project: monkeypatch.chdir(project.folder)


def to_compute(plan):
    distinct = {work.identity: work for work in reversed(plan.clip_work.values())}
    return {work.step.label: work.missing for work in distinct.values() if work.missing}


def test_a_new_project_is_planned_without_building_anything(built, tmp_path, enter, capsys):
    engagement.init(tmp_path, dataset=built / "data/raw")
    Project(tmp_path).set_params(SMALL)
    (tmp_path / "data/cache").mkdir()
    (tmp_path / "data/cache/backbones").symlink_to(built / "data/cache/backbones")
    enter(Project(tmp_path))
    plan = make_plan()
    originals = "index people sample@scene faces@face sample@face_crops faces@face_crops"
    originals += " crops@face_crops"
    features = dict.fromkeys(["features@scene", "features@face"], CLIPS + COPIES)
    assert to_compute(plan) == dict.fromkeys(originals.split(), CLIPS) | features
    assert not any("face_crops" in name for name in plan.models["pooled"])
    for name in ("scene", "face"):
        stored = sum(f.stat().st_size for f in (built / "data/cache/features").glob("*/*")) / 2
        assert plan.cost([f"features@{name}"]).disk_bytes == pytest.approx(3 * stored, rel=0.1)
    assert not (tmp_path / "data/index").exists()
    assert not (tmp_path / "data/cache/features").exists()

    print_plan(plan)
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 100
    assert re.search(rf"features@face +{CLIPS + COPIES} +0 ", text)
    assert re.search(r"\nrefeip +\d+ s +\d+ MB +[\d.]+ (s|min)", text)


def test_a_plan_follows_the_project_and_is_what_then_runs(project, enter, monkeypatch):
    enter(project)
    assert not make_plan().stages
    with monkeypatch.context() as patch:
        patch.setattr("engagement.pipeline.project.planning.survey.MOST_CLIPS", 2)
        assert not to_compute(make_plan())

    project.set_params({"models.vibed_lstm.training.epochs": 4})
    plan = make_plan()
    assert [name for name, needs in plan.models.items() if needs] == ["vibed_lstm"]
    assert list(plan.stages) == ["code", "train@vibed_lstm", "evaluate@vibed_lstm", "report"]

    project.add_clip()
    project.set_params({"models": {"pooled": project.params()["models"]["pooled"]}})
    planned = to_compute(make_plan())
    assert planned.pop("crops@face_crops") == 1  # no model reads them now
    assert planned == project.repro("features").computed


def test_a_subset_keeps_its_splits_is_marked_and_is_reused(project, built):
    project.run("engagement", "cache", "--prune", "0")
    for name in ("dvc.lock", "metrics/refeip.json"):
        (project / name).unlink()
    pooled = {"streams": ["scene"], "network": {"name": "pooled"}}
    streams = {"scene": SMALL["streams.scene"]}
    project.set_params({"dataset.subset": 4, "streams": streams, "models": {"pooled": pooled}})
    (project / "data/cache/backbones").rename(project / "data/cache/pruned")
    (project / "data/cache/backbones").symlink_to(built / "data/cache/backbones")
    first = project.repro().computed
    folds, whole = (read_table(own / "data/index/folds.csv") for own in (project, built))
    assert read_table(project / "data/index/labels.csv").subject.nunique() == 4
    assert first["index"] == len(folds) == len(folds.merge(whole)) < CLIPS
    for name in ("report.html", "comparison.md"):
        assert "SUBSET" in (project / "results/report" / name).read_text()
    assert "subset of 4" in project.run("engagement", "compare").text

    project.set_params({"dataset.subset": None})
    second = project.repro("features").computed
    assert first["index"] + second["index"] == CLIPS
    assert first["features@scene"] + second["features@scene"] == CLIPS + COPIES
    assert project.hashes("data/features/scene") == built.hashes("data/features/scene")


def test_copies_are_computed_only_for_a_model_that_trains_on_them(project, enter):
    enter(project)
    scene = project.params()["streams"]["scene"]
    model = {"streams": ["other"], "network": {"name": "pooled"}, "training": {"augmented": False}}
    project.set_params({"streams.other": scene | {"frames": 2}, "models.own": model})
    assert project.repro("features@other").computed["features@other"] == CLIPS
    project.set_params({"models.own.training.augmented": True})
    assert project.repro("features@other").computed == {"features@other": COPIES}
    assert len(ClipStore.open(project / "data/features/other").keys) == CLIPS + COPIES

    # Copies that are no longer wanted must not stop a teammate who has no videos.
    project.set_params({"models.own.training.augmented": False})
    project.repro("code")
    assert not read_status(Params(), check_params(Params())).is_stale("features@other")


def test_a_report_has_only_the_models_that_are_current(project, built, enter, capsys):
    enter(project)
    report_finished()
    assert "is up to date" in capsys.readouterr().out

    project.set_params({"faces.mtcnn.output_threshold": 0.7, "models.pooled.training.refit": False})
    report_finished()
    assert "unfinished or out of date: pooled, refeip" in capsys.readouterr().out
    table = (project / "results/interim/comparison.md").read_text()
    shown = set(re.findall(r"^\| (\w+) ", table, re.MULTILINE)) & project.params()["models"].keys()
    assert shown == {"vibed_lstm", "vibed_transformer"}
    assert "lacks pooled, refeip" in table
    assert project.hashes("results/report") == built.hashes("results/report")

    project.add_clip()
    with pytest.raises(engagement.UserError, match="No model is scored"):
        report_finished()


def test_an_old_commit_is_compared_in_a_larger_repository(tmp_path, enter, capsys):
    Project(tmp_path).run("git", "init", "--quiet")
    engagement.init(tmp_path / "inner")
    enter(project := Project(tmp_path / "inner"))
    (project / "metrics").mkdir()
    metrics = json.loads((REPOSITORY / "metrics/pooled.json").read_text())
    del metrics["target"]  # as in release 0.2.0
    (project / "metrics/pooled.json").write_text(json.dumps(metrics))
    project.commit()
    compare(["HEAD"])
    assert re.findall(r"\npooled +(\w+) ", capsys.readouterr().out) == ["HEAD", "workspace"]


def test_an_unknown_revision_is_named(built, enter):
    enter(built)
    with pytest.raises(engagement.UserError, match="mian is no branch"):
        compare(["mian"])
