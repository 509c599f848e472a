"""What `dvc repro` builds, and what an edit makes it run again."""

import json
import re

from engagement.store.tables import read_table
from tests.projects import Project

MODELS = ["pooled", "vibed_lstm", "vibed_transformer", "refeip"]


def test_a_second_repro_runs_nothing_even_beside_a_stray_picture(project):
    project.video(project.rows("Test")[0][0]).with_name("frame1.jpg").write_bytes(b"picture")
    assert project.repro().stages == set()


def test_a_project_on_other_data_has_no_demo(built):
    assert [file.name for file in (built / "data/demo").iterdir()] == ["README.txt"]


def test_metrics_are_short_and_say_what_they_are(built):
    for name in MODELS:
        metrics = json.loads((built / f"metrics/{name}.json").read_text())
        assert (metrics["preset"], metrics["synthetic"], metrics["pretrained"]) == (
            "paper",
            True,
            True,
        )
        for split in ("validation", "test"):
            assert sum(row["support"] for row in metrics[split].pop("per_class")) == 8
            assert {"accuracy", "macro_f1", "majority_accuracy"} <= metrics[split].keys()
            assert len(metrics[split]) <= 8


def test_git_holds_no_clip_no_subject_and_no_picture(project):
    project.run("engagement", "inspect", project.video(project.rows("Test")[0][0]))
    project.run("git", "add", "-A")
    labels = read_table(project / "data/index/labels.csv")
    private = re.compile("|".join([*labels.clip_id, *(rf"\b{name}\b" for name in labels.subject)]))
    files = project.run("git", "ls-files").text.splitlines()
    assert {"dvc.lock", "metrics/refeip.json"} <= set(files)
    for name in [name for name in files if not name.endswith(".whl")]:
        # Reading as text also fails for any picture or feature file.
        assert not private.search(name + (project / name).read_text()), name


def test_a_clone_without_a_remote_rebuilds_the_same_bytes(built, tmp_path):
    again = Project(tmp_path / "again")
    built.run("git", "clone", "--quiet", ".", again.folder)
    again.link_videos((built / "data/raw").resolve())
    run = again.repro()
    assert run.computed["features@face"] == 60
    # Each model is scored before any work that only later ones need.
    order = re.findall(r"Running stage '((?:train|evaluate)@\w+|\w+@face_crops)'", run.text)
    pairs = [f"{stage}@{name}" for name in MODELS for stage in ("train", "evaluate")]
    crops = [f"{stage}@face_crops" for stage in ("sample", "faces", "features")]
    assert order == [*pairs[:-2], *crops, *pairs[-2:]]
    outputs = "data/features", "models", "metrics", "results"
    assert again.hashes(*outputs) == built.hashes(*outputs)
    assert again.run("git", "status", "--short").text == ""


def test_a_detector_edit_leaves_the_scene_alone(project):
    project.set_params({"faces.haar.scale_factor": 1.2})
    run = project.repro("features")
    assert run.stages == {"code", "faces@face", "features@face"}
    assert run.computed["faces@face"] == 42


def test_a_misspelt_key_stops_the_first_stage(project):
    project.set_params({"faces.haar.scale_factor": 1.2, "models.pooled.training.refitt": True})
    run = project.repro(fails=True)
    assert "models.pooled.training.refitt: unknown key; did you mean refit?" in run.text
    assert "Traceback" not in run.text
    assert run.stages == {"code"}


def test_test_labels_change_no_weight_epoch_or_temperature(project, built):
    rows = project.rows("Test")
    project.set_rows("Test", [[*row[:2], str((int(row[2]) + 1) % 4), *row[3:]] for row in rows])
    project.run("engagement", "cache", "--prune", "0")
    run = project.repro("train", "evaluate@pooled")
    assert run.text.count(": kept ") == 5
    assert project.hashes("models", "results/curves") == built.hashes("models", "results/curves")
    assert project.hashes("metrics") != built.hashes("metrics")


def test_a_model_with_three_streams_reruns_when_any_one_changes(project):
    scene = project.params()["streams"]["scene"]
    streams = {name: scene | {"frames": frames} for frames, name in enumerate("abc", 1)}
    model = {"streams": list(streams), "network": {"name": "pooled"}}
    project.set_params({"streams": streams, "models": {"three": model}, "augment.kinds": []})
    project.repro("train@three")
    for name in streams:
        project.set_params({f"streams.{name}.frames": 4})
        assert "train@three: kept" in project.repro("train@three").text
    assert project.repro("train@three").stages == set()


def test_a_damaged_clip_is_left_out_named_and_counted(project):
    video = project.video(project.rows("Train")[-1][0])
    video.write_bytes(video.read_bytes()[:2000])
    run = project.repro("evaluate@pooled")
    assert re.search(f"Left out as damaged: 1\n.*{video.name}", run.text)
    assert json.loads((project / "metrics/pooled.json").read_text())["clips_left_out"] == 1
    assert not run.computed
