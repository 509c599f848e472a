"""Installing and making a project on other people's systems."""

import io
import re
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

import engagement
from engagement.faces import haar
from engagement.pipeline.params import load_yaml
from engagement.pipeline.project import study
from engagement.runtime.errors import exit_on_user_error
from tests.faces.scenes import Head, draw
from tests.projects import REPOSITORY, Project


def test_a_missing_git_is_named_before_anything_is_written(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(engagement.UserError, match="git is not on PATH"):
        engagement.init(tmp_path / "project")
    assert not (tmp_path / "project").exists()


def test_init_and_study_need_no_right_to_make_links(monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "symlink_to", Mock(side_effect=OSError("A privilege is not held")))
    (videos := tmp_path / "vidéos #1: 'a' \\1").mkdir()
    engagement.init(tmp_path / "project", dataset=videos)
    monkeypatch.chdir(tmp_path / "project")
    assert load_yaml(Path("params.yaml"))["dataset"]["root"] == str(videos)
    monkeypatch.setattr(study, "repro", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        study.run_study("pooled_recipes")
    copied = load_yaml(Path("results/studies/pooled_recipes/params.yaml"))
    assert copied["dataset"]["root"] == str(videos)


def test_a_project_joins_the_repository_around_it(tmp_path):
    outer, inner = Project(tmp_path), Project(tmp_path / "thesis/models")
    outer.run("git", "init", "--quiet")
    (outer / ".gitignore").write_text("*.whl\n")
    assert engagement.init(inner.folder).joined == tmp_path.resolve()
    assert not (inner / ".git").exists()
    inner.set_params({"models": {"pooled": inner.params()["models"]["pooled"]}})
    inner.set_params({"dataset.root": "data/raw", "preset": "paper"})
    assert inner.repro("code").stages == {"code"}
    outer.commit()
    tracked = inner.run("git", "ls-files").text.split()
    assert "dvc.lock" in tracked
    assert any(name.endswith(".whl") for name in tracked)
    assert not [name for name in tracked if name.startswith(("data/", ".dvc/cache", ".dvc/tmp"))]


@pytest.mark.parametrize("rule", ["scratch/", "/scratch/*", "*"])
def test_a_project_that_the_repository_ignores_gets_its_own(tmp_path, rule):
    Project(tmp_path).run("git", "init", "--quiet")
    (tmp_path / ".gitignore").write_text(rule)
    engagement.init(tmp_path / "scratch")
    assert (tmp_path / "scratch/.git/HEAD").read_text() == "ref: refs/heads/main\n"


def test_haar_loads_without_giving_opencv_a_path(monkeypatch, tmp_path):
    name = "haarcascade_frontalface_default.xml"
    by_path = cv2.CascadeClassifier(cv2.data.haarcascades + name)
    (folder := tmp_path / "José").mkdir()
    shutil.copy(cv2.data.haarcascades + name, folder)
    monkeypatch.setattr(cv2.data, "haarcascades", str(folder))
    monkeypatch.setattr(cv2, "CascadeClassifier", Mock(return_value=cv2.CascadeClassifier()))
    frame = draw(Head(240, 135, 100))
    found = haar._load_cascade(name).detectMultiScale(frame)
    cv2.CascadeClassifier.assert_called_once_with()
    assert len(found)
    np.testing.assert_equal(found, by_path.detectMultiScale(frame))


def test_a_narrow_console_shows_any_text(monkeypatch):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with exit_on_user_error():
        print("é−", end="", flush=True)
    assert console.buffer.getvalue() == b"\xe9\\u2212"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 1", "older than Python 3.14"),
        ('[ "$1" = -c ] || { mkdir .venv; echo no ensurepip; exit 1; }', "no ensurepip"),
    ],
)
def test_a_python_that_cannot_serve_leaves_no_environment(tmp_path, script, message):
    engagement.init(tmp_path)
    (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    assert message in Project(tmp_path).run("make", "install", f"PYTHON={python}", fails=True).text
    assert not (tmp_path / ".venv").exists()


def test_a_broken_environment_is_named(tmp_path):
    engagement.init(tmp_path)
    (tmp_path / ".venv").mkdir()
    assert "Delete it" in Project(tmp_path).run("make", "install", fails=True).text


def test_the_constraints_leave_torch_and_cuda_to_the_user():
    assert not re.search(
        "(?m)^(torch|triton|nvidia|cuda)", (REPOSITORY / "constraints.txt").read_text()
    )
    assert not re.search('"torch(vision)?==', (REPOSITORY / "pyproject.toml").read_text())
