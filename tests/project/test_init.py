import json
import os
import sys
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest

import engagement
from engagement.cli import project as commands
from engagement.faces.boxes import overlaps
from engagement.faces.track import FaceTrack
from engagement.pipeline.params import Params, load_yaml
from engagement.pipeline.project import scaffold
from engagement.pipeline.project.recipes import read_recipes
from engagement.pipeline.stages.code import check_params
from engagement.runtime.files import hash_file
from engagement.store.shards import ClipName, ClipStore
from engagement.store.tables import read_table
from engagement.streams.stream import Stream
from tests.projects import CLIPS, REPOSITORY, SMALL, Project


def test_a_project_has_the_repository_s_own_pipeline(tmp_path):
    engagement.init(tmp_path)
    for name in ("dvc.yaml", "params.yaml", "stages/train.py"):
        assert (tmp_path / name).read_bytes() == (REPOSITORY / name).read_bytes()
    assert Project(tmp_path).run("dvc", "config", "core.analytics").text.strip() == "false"
    Project(tmp_path).run("git", "add", "-A")
    files = Project(tmp_path).run("git", "ls-files").text.split()
    assert len(files) <= 30
    assert any(name.endswith(".whl") for name in files)


def test_the_pinned_wheel_installs_and_makes_the_same_project(tmp_path):
    engagement.init(tmp_path / "first")
    first, site = Project(tmp_path / "first"), tmp_path / "site"
    pin = "--requirement", "package/requirements.txt"
    first.run("python", "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *pin)
    installed = {"PYTHONPATH": str(site)}
    assert str(site) in first.run("engagement", "--version", variables=installed).text
    first.run("engagement", "init", "../second", variables=installed)
    assert first.hashes("package", "stages") == Project(tmp_path / "second").hashes(
        "package", "stages"
    )


def test_a_dataset_is_linked_and_never_upgraded_away(tmp_path):
    (tmp_path / "videos").mkdir()
    engagement.init(tmp_path / "project")
    engagement.init(tmp_path / "project", dataset=tmp_path / "videos")
    changes = engagement.init(tmp_path / "project", upgrade=True)
    params = load_yaml(tmp_path / "project/params.yaml")
    assert (params["preset"], params["dataset"]["root"]) == ("paper", "data/raw")
    assert (tmp_path / "project/data/raw").resolve() == tmp_path / "videos"
    assert changes == scaffold.Changes()


def test_a_user_s_file_is_never_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert engagement.init(tmp_path).kept == ["README.md"]
    assert engagement.init(tmp_path, upgrade=True).written == []
    assert (tmp_path / "README.md").read_text() == "mine"


def test_private_files_stay_ignored_beside_a_user_s_own_gitignore(tmp_path):
    (tmp_path / ".gitignore").write_text("*.log")
    engagement.init(tmp_path)
    assert not engagement.init(tmp_path, upgrade=True).written
    Project(tmp_path).commit()
    Project(tmp_path).run("git", "clone", "--quiet", ".", "clone")
    private = "data/raw", "results/predictions/a.csv", "clips.csv", "mine.log"
    assert Project(tmp_path / "clone").run("git", "check-ignore", *private).text.split() == [
        *private
    ]


def newer_package(monkeypatch, changed, removed=()):
    files = scaffold.project_files()
    files |= {name: files[name] + b"# newer\n" for name in changed}
    kept = {name: content for name, content in files.items() if name not in removed}
    monkeypatch.setattr(scaffold, "project_files", lambda: kept)


def test_an_upgrade_touches_only_unedited_files(monkeypatch, tmp_path):
    project = tmp_path / "project"
    engagement.init(project)
    for name in ("stages/train.py", "stages/demo.py"):
        (project / name).write_text("mine")
    changed, removed = ["stages/train.py", "stages/index.py"], ["stages/demo.py", "stages/faces.py"]
    newer_package(monkeypatch, changed, removed)
    assert engagement.init(project).written == []
    assert engagement.init(project, upgrade=True) == scaffold.Changes(
        written=["stages/index.py"], removed=["stages/faces.py"], kept=["stages/train.py"]
    )
    assert (project / "stages/train.py").read_text() == (project / "stages/demo.py").read_text()


def test_an_older_package_does_not_upgrade_a_project(monkeypatch, tmp_path):
    monkeypatch.setattr(scaffold, "package_version", lambda: "0.10.0")
    engagement.init(tmp_path)
    monkeypatch.setattr(scaffold, "package_version", lambda: "0.9.0")
    engagement.init(tmp_path)
    with pytest.raises(engagement.UserError, match=r"the older 0\.9\.0"):
        engagement.init(tmp_path, upgrade=True)


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_project_with_its_own_source_becomes_thin_and_loses_no_edit(tmp_path, capsys, is_edited):
    old, source = tmp_path / "old", "src/engagement/models/vibed.py"
    names = ["dvc.yaml", "pyproject.toml", "stages/__init__.py", "src/engagement/cli.py", source]
    for name in [*names, "src/engagement/__pycache__/cli.pyc"]:
        (old / name).parent.mkdir(parents=True, exist_ok=True)
        (old / name).write_text("as released")
    record = {"format_version": 1, "files": {name: hash_file(old / name) for name in names}}
    (old / ".engagement.json").write_text(json.dumps(record))
    edits = [source, "src/engagement/models/peak.py", "dvc.yaml"] * is_edited
    for name in edits:
        (old / name).write_text("mine")
    with pytest.raises(engagement.UserError, match="Add --upgrade"):
        engagement.init(old)

    commands.init(old, upgrade=True)
    said = capsys.readouterr().out
    for name in edits:
        kept = name.replace("dvc.yaml", "dvc.yaml.yours")
        assert (old / kept).read_text() == "mine"
        assert kept in said
        (old / kept).unlink()
    assert ("plugins/" in said) == (old / "src").exists() == is_edited
    engagement.init(tmp_path / "new")
    new, upgraded = (
        {name: sha256 for name, sha256 in Project(own).hashes(".").items() if ".git/" not in name}
        for own in (tmp_path / "new", old)
    )
    assert json.loads((old / ".engagement.json").read_text())["package_path"] == "package"
    assert upgraded == new


def release(project, folder, path, old, new, raised=None):
    """Variables under which the pinned package runs with one edit, and with its table refreshed."""
    zipfile.ZipFile(next((project / "package").glob("*.whl"))).extractall(folder)
    Project(folder).edit(f"engagement/{path}", old, new)
    refresh = f"""
import json
from engagement.store.fingerprints import TABLE, hash_step
table = json.loads(TABLE.read_text())
for step, row in table.items():
    row.update(version=row["version"] + (step == {raised!r}), sha256=hash_step(step))
TABLE.write_text(json.dumps(table))
"""
    Project(folder).run(sys.executable, "-c", refresh)
    return {"PYTHONPATH": str(folder)}


def test_a_release_that_rewords_an_error_computes_nothing(project, tmp_path):
    newer = release(project, tmp_path / "new", "video/decoding/errors.py", "is truncated", "is cut")
    project.run("engagement", "init", ".", "--upgrade", variables=newer)
    assert project.status() == {"code"}
    assert project.repro(variables=newer).stages == {"code"}


def test_a_release_that_raises_haar_computes_its_boxes_and_the_features_that_moved(
    project, built, tmp_path
):
    # Only a few boxes move.
    edit = "    return boxes\n", "    return boxes + (boxes[:, :1] % 11 == 0)\n"
    newer = release(project, tmp_path / "new", "faces/haar.py", *edit, raised="haar")
    project.set_params({"seeds": [1]})
    assert "other code than the project pins" in project.repro(fails=True, variables=newer).text
    project.run("engagement", "init", ".", "--upgrade", variables=newer)
    run = project.repro("features", variables=newer)
    before, after = (ClipStore.open(own / "data/faces/face") for own in (built, project))
    moved = {
        name.clip_id for name in after if (after[name]["boxes"] != before[name]["boxes"]).any()
    }
    stored = ClipStore.open(project / "data/features/face")
    assert 0 < len(moved) < CLIPS
    expected = {"faces@face": CLIPS, "features@face": sum(name.clip_id in moved for name in stored)}
    assert run.computed == expected


def test_a_missing_dataset_makes_no_project(tmp_path):
    with pytest.raises(engagement.UserError, match="is not a folder"):
        engagement.init(tmp_path / "project", dataset=tmp_path / "absent")
    assert not (tmp_path / "project").exists()


@pytest.mark.slow
def test_what_release_0_2_0_built_gives_the_same_answers_and_upgrades(built, tmp_path, monkeypatch):
    shell, old = Project(tmp_path), Project(tmp_path / "old")
    shell.run("git", "clone", "--quiet", REPOSITORY, "release")
    shell.run("git", "-C", "release", "checkout", "--quiet", "add0d09")
    # That release cannot run with today's PyAV, so it gets the one that it pinned.
    pinned = "--constraint", "release/constraints.txt", "--target", "libraries", "av"
    shell.run("python", "-m", "pip", "install", "--quiet", *pinned)
    released = {"PYTHONPATH": os.pathsep.join(str(shell / p) for p in ("release/src", "libraries"))}
    # Its downloads also overflow on a very large timeout, which a user's environment may set.
    released["HF_HUB_ETAG_TIMEOUT"] = "300"
    shell.run("engagement", "init", "old", "--dataset", built / "data/raw", variables=released)
    old.set_params(SMALL)
    old.repro(cold=True, variables=released)
    features = {name: dict(engagement.open_stream(name, old.folder)) for name in ("scene", "face")}
    for name in old.params()["models"]:
        row = (
            read_table(old / f"results/predictions/{name}.csv", numbers="p_.*")
            .query("split == 'test'")
            .iloc[0]
        )
        with pytest.warns(UserWarning, match="synthetic"):
            predictor = engagement.Predictor(old / "models" / name)
        with monkeypatch.context() as patch:
            if name == "refeip":  # MTCNN's boxes have moved by a few pixels, as the changelog says
                boxes = ClipStore.open(old / "data/faces/face_crops")[ClipName(row.clip_id)]
                patch.setattr(Stream, "follow", Mock(return_value=FaceTrack(**boxes)))
            windows = predictor.predict(old.video(f"{row.clip_id}.*"))
        assert windows.filter(regex="^p_").iloc[0].tolist() == pytest.approx(
            row.filter(regex="^p_").tolist(), abs=1e-3
        )

    def haar_boxes():
        store = ClipStore.open(old / "data/faces/face")
        return {clip.clip_id: store[clip]["boxes"].tolist() for clip in store}

    before = haar_boxes()
    assert not engagement.init(old.folder, upgrade=True).unused
    assert not (old / "src").exists()
    old.repro()
    np.testing.assert_equal(dict(engagement.open_stream("scene", old.folder)), features["scene"])
    face = engagement.open_stream("face", old.folder)
    after = haar_boxes()
    least = min(overlaps(np.array(after[clip]), np.array(before[clip])).min() for clip in before)
    assert least > 0.8
    unmoved = [clip for clip in before if after[clip] == before[clip]]
    assert unmoved
    for clip in unmoved:
        np.testing.assert_equal(face[clip], features["face"][clip])


def test_a_project_has_only_the_named_recipes_and_gains_more_in_one_step(tmp_path, monkeypatch):
    engagement.init(tmp_path, models=["behaviour"])
    params = load_yaml(tmp_path / "params.yaml")
    assert (list(params["models"]), list(params["streams"])) == (["behaviour"], ["behaviour"])
    assert not engagement.init(tmp_path, upgrade=True).written

    monkeypatch.chdir(tmp_path)
    Project(tmp_path).set_params({"streams.behaviour.frames": 8, "faces": {"mtcnn": None}})
    commands.add(list(read_recipes()["models"]))
    checked = check_params(Params())
    assert set(checked.models) == {
        *load_yaml(REPOSITORY / "params.yaml")["models"],
        "behaviour",
        "pooled_dino",
    }
    assert list(checked.models) == load_yaml(REPOSITORY / "recipes.yaml")["order"]
    assert checked.streams["behaviour"].frames == 8
    assert (tmp_path / "params.yaml").read_text().startswith("# docs/params.md")
    with pytest.raises(engagement.UserError, match="no recipe 'behavior'"):
        engagement.init(tmp_path / "other", models=["behavior"])
    assert not (tmp_path / "other").exists()
    (tmp_path / "params.yaml").write_text("")
    with pytest.raises(engagement.UserError, match=r"params\.yaml needs correcting"):
        commands.add(["behaviour"])
