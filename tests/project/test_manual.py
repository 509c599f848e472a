"""The commands in the README and the tutorial run as written."""

import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import engagement
from engagement.store.tables import read_table
from tests.projects import REPOSITORY, SMALL, Project
from tests.videos import write_video

# The environment that runs these tests is the one that these lines make and use.
INSTALLING = re.compile(r"python3 -m venv|source |pip install|make test")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def follow(page, folder, built, places):
    """Run a page's commands from `folder`. Each new project is cut down, to take seconds."""
    text = "".join(blocks(page, "sh"))
    for written, real in places.items():
        text = text.replace(written, str(real))
    shell = Project(folder)
    for line in text.splitlines():
        if line.startswith("cd "):
            shell = Project(shell / line.removeprefix("cd "))
            shell.set_params(SMALL)
            models = shell.params()["models"]
            shell.set_params({"models": {name: models[name] for name in ("vibed_lstm", "pooled")}})
            shutil.copytree(built / "data/cache", shell / "data/cache")
        elif not INSTALLING.match(line):
            shell.run("bash", "-c", line)
    return shell


@pytest.fixture
def lecture(built, tmp_path):
    frames = engagement.sample_frames(built.video(built.rows("Test")[0][0]), 20)
    return write_video(tmp_path / "lecture.mp4", [*frames] * 4, fps=10)


def test_the_readme(project, built, lecture):
    (project / ".venv").mkdir()
    (project / ".venv/bin").symlink_to(Path(sys.executable).parent)
    (project / ".venv/installed").touch()
    places = {"/path/to/DAiSEE": (project / "data/raw").resolve(), "/path/to/lecture.mp4": lecture}
    made = follow("README.md", project.folder, built, places)
    assert "vibed_lstm" in made.run("dvc", "metrics", "diff", "main").text
    assert len(pd.read_csv(made / "lecture.csv")) > 3


def test_the_tutorial(built, lecture, tmp_path):
    clips = read_table(built / "data/index/videos.csv").merge(
        read_table(built / "data/index/labels.csv")
    )
    people = dict(zip(clips.subject.unique(), ["anna", "ben", *"cdefghij"], strict=False))
    clips["subject"] = clips.subject.map(people)
    takes = clips.groupby("subject").cumcount() + 1
    clips["file"] = [
        f"clips/{name}_{take:02}.mp4" for name, take in zip(clips.subject, takes, strict=True)
    ]
    (tmp_path / "videos/clips").mkdir(parents=True)
    for clip in clips.itertuples():
        shutil.copy(built / "data/raw" / clip.path, tmp_path / "videos" / clip.file)
    clips["label"] = clips.label.map(lambda level: "high" if level == "3" else "low")
    clips[["file", "label", "subject"]].to_csv(tmp_path / "videos/labels.csv", index=False)

    places = {"/path/to/videos": tmp_path / "videos", "/path/to/lecture.mp4": lecture}
    made = follow("docs/tutorial.md", tmp_path, built, places)
    assert (made / "timelines/lecture.png").exists()
    (code,) = blocks("docs/tutorial.md", "python")
    run = made.run("python", "-c", code.replace("/path/to/lecture.mp4", str(lecture)))
    assert re.search("high|low", run.text)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_environment_makes_a_project_and_predicts(source, lecture, tmp_path):
    shell = Project(tmp_path)
    package = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        shell.run("python", "-m", "pip", "wheel", "--no-deps", REPOSITORY)
        (package,) = tmp_path.glob("*.whl")
    shell.run("python", "-m", "venv", "env")
    shell.run("env/bin/pip", "install", "--constraint", REPOSITORY / "constraints.txt", package)
    alone = {"PATH": f"{tmp_path / 'env/bin'}:/usr/bin:/bin"}
    shell.run("engagement", "init", "project", variables=alone)
    project = Project(tmp_path / "project")
    project.set_params(SMALL)
    project.run("dvc", "repro", variables=alone)
    options = "--model", "models/refeip", "--out", "windows.csv"
    project.run("engagement", "predict", lecture, *options, variables=alone)
    assert pd.read_csv(project / "windows.csv").label.notna().all()
    shutil.rmtree(tmp_path / "env")
