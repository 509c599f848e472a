import json

import pytest

import engagement
from engagement import cli
from engagement.project import scaffold
from engagement.project.check import check_params
from tests.projects import REPOSITORY, Project


def test_a_project_has_the_repository_s_own_pipeline(tmp_path):
    engagement.init(tmp_path)
    for name in ("dvc.yaml", "params.yaml", "stages/train.py", "src/engagement/cli.py"):
        assert (tmp_path / name).read_bytes() == (REPOSITORY / name).read_bytes()
    assert Project(tmp_path).run("dvc", "config", "core.analytics").text.strip() == "false"


def test_a_dataset_is_linked_and_never_upgraded_away(tmp_path):
    (tmp_path / "videos").mkdir()
    engagement.init(tmp_path / "project")
    engagement.init(tmp_path / "project", dataset=tmp_path / "videos")
    changes = engagement.init(tmp_path / "project", upgrade=True)
    params = check_params(tmp_path / "project/params.yaml")
    assert (params.preset, params.dataset.root) == ("paper", "data/raw")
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
    assert Project(tmp_path).run("git", "check-ignore", "data/raw").text == "data/raw\n"
    assert (tmp_path / ".gitignore").read_text() == "*.log"


def newer_package(monkeypatch, folder, changed, removed=()):
    files = scaffold.template_files()
    for name in changed:
        newer = folder / name.replace("/", "-")
        newer.write_bytes(files[name].read_bytes() + b"# newer\n")
        files[name] = newer
    kept = {name: file for name, file in files.items() if name not in removed}
    monkeypatch.setattr(scaffold, "template_files", lambda: kept)


def test_an_upgrade_touches_only_unedited_files(monkeypatch, tmp_path):
    project = tmp_path / "project"
    engagement.init(project)
    for name in ("stages/train.py", "stages/demo.py"):
        (project / name).write_text("mine")
    changed, removed = ["stages/train.py", "stages/index.py"], ["stages/demo.py", "stages/faces.py"]
    newer_package(monkeypatch, tmp_path, changed, removed)
    assert engagement.init(project).written == []
    assert engagement.init(project, upgrade=True) == scaffold.Changes(
        written=["stages/index.py"], removed=["stages/faces.py"], kept=["stages/train.py"]
    )
    assert (project / "stages/train.py").read_text() == (project / "stages/demo.py").read_text()


def test_an_upgrade_says_where_to_merge_from(monkeypatch, tmp_path, capsys):
    engagement.init(project := tmp_path / "project")
    (project / "stages/train.py").write_text("mine")
    newer_package(monkeypatch, tmp_path, ["stages/train.py"])
    cli.init(project, upgrade=True)
    assert f"from:\n  {REPOSITORY / 'stages/train.py'}" in capsys.readouterr().out


def test_neither_an_older_package_nor_the_project_s_own_copy_upgrades_it(monkeypatch, tmp_path):
    with monkeypatch.context() as newer:
        newer.setattr(scaffold, "package_version", lambda: "0.10.0")
        engagement.init(tmp_path)
    monkeypatch.setattr(scaffold, "package_version", lambda: "0.9.0")
    engagement.init(tmp_path)
    with pytest.raises(engagement.UserError, match=r"the older 0\.9\.0"):
        engagement.init(tmp_path, upgrade=True)
    project, own = Project(tmp_path), {"PYTHONPATH": str(tmp_path / "src")}
    run = project.run("engagement", "init", ".", "--upgrade", variables=own, fails=True)
    assert "own copy of the package" in run.text
    assert str(tmp_path / "src/engagement") in project.run("engagement", "--version").text


def test_a_record_from_the_first_release_upgrades(tmp_path):
    engagement.init(tmp_path)
    record = json.loads((tmp_path / scaffold.RECORD).read_text())
    first = {"format_version": 1, "files": record["files"]}
    (tmp_path / scaffold.RECORD).write_text(json.dumps(first))
    engagement.init(tmp_path, upgrade=True)
    assert json.loads((tmp_path / scaffold.RECORD).read_text()) == record


def test_after_an_upgrade_only_changed_stages_rerun(monkeypatch, project, tmp_path):
    newer_package(monkeypatch, tmp_path, ["src/engagement/reporting/table.py"])
    engagement.init(project.folder, upgrade=True)
    assert project.repro().stages == {"report"}


def test_a_missing_dataset_makes_no_project(tmp_path):
    with pytest.raises(engagement.UserError, match="is not a folder"):
        engagement.init(tmp_path / "project", dataset=tmp_path / "absent")
    assert not (tmp_path / "project").exists()
