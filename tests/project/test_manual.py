"""The commands in the README and the tutorial run as written."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

import engagement
from engagement.store.tables import read_table
from tests.projects import REPOSITORY, SMALL, Project
from tests.videos import write_video

# The environment that runs these tests is the one that these lines make and use.
INSTALLING = re.compile(r"python3.14 -m venv|source |pip install|make test|cd ~")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def cut_down(project):
    """Drop the two slowest models, and make the rest tiny."""
    params = project.params()
    models = {k: v for k, v in params["models"].items() if k not in ("vibed_transformer", "refeip")}
    streams = {
        name: params["streams"][name] for model in models.values() for name in model["streams"]
    }
    small = SMALL | {"streams.behaviour.frames": 3}
    kept = {key: value for key, value in small.items() if key.split(".")[1] in models | streams}
    project.set_params({"models": models, "streams": streams} | kept)


def follow(page, folder, built, places, weights, variables=None):
    """Run a page's commands from `folder`. Each project is cut down, to take seconds."""
    text = "".join(blocks(page, "sh"))
    for written, real in places.items():
        text = text.replace(written, str(real))
    shell = Project(folder)
    for line in text.splitlines():
        is_new = line.startswith("cd ") and not INSTALLING.match(line)
        if is_new:
            shell = Project((shell / line.removeprefix("cd ")).resolve())
            shutil.copytree(built / "data/cache", shell / "data/cache", copy_function=os.link)
            shutil.copy(weights, shell / "weights")
            for sections in blocks(page, "yaml"):
                shell.set_params(YAML().load(sections))
        elif not INSTALLING.match(line):
            shell.run("bash", "-c", line, variables=variables)
        if is_new or line.startswith("engagement add"):
            cut_down(shell)
    return shell


@pytest.fixture
def lecture(built, tmp_path):
    frames = engagement.sample_frames(built.video(built.rows("Test")[0][0]), 20)
    return write_video(tmp_path / "lecture.mp4", [*frames] * 4, fps=10)


def test_the_readme(project, built, lecture, task_file):
    (project / ".venv").mkdir()
    (project / ".venv/bin").symlink_to(Path(sys.executable).parent)
    (project / ".venv/installed").touch()
    (project / "data/cache/weights").mkdir()  # where a download is kept
    shutil.copy(task_file, project / "data/cache/weights")
    dataset = (project / "data/raw").resolve()
    places = {
        "/path/to/DAiSEE": dataset,
        "/path/to/videos": dataset,
        "/path/to/lecture.mp4": lecture,
    }
    made = follow("README.md", project.folder, built, places, task_file)
    assert "pooled" in made.run("dvc", "metrics", "diff", "no-refit").text
    assert not made.status()
    assert pd.read_csv(project / "../measured.csv").found.all()
    windows = pd.read_csv(made / "../my-project/lecture.csv")
    assert len(windows) > 3
    assert windows.reason_1.notna().all()
    assert windows.filter(like="weight").sum(axis=1).tolist() == pytest.approx(
        windows.logit.tolist(), abs=1e-4
    )


def follow_the_tutorial(built, lecture, tmp_path, task_file, variables=None):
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
    made = follow("docs/tutorial.md", tmp_path, built, places, task_file, variables)
    assert (made / "timelines/lecture.png").exists()
    (code,) = blocks("docs/tutorial.md", "python")
    code = code.replace("/path/to/lecture.mp4", str(lecture))
    assert re.search("high|low", made.run("python", "-c", code, variables=variables).text)


def test_the_tutorial(built, lecture, tmp_path, task_file):
    follow_the_tutorial(built, lecture, tmp_path, task_file)


def write_eaf(video, tiers):
    """`tiers` has each rater's (start in ms, end in ms, label)."""
    slots, body = "", ""
    for tier, intervals in tiers.items():
        body += f'<TIER TIER_ID="{tier}">'
        for number, (*times_ms, label) in enumerate(intervals):
            name = f"{tier}{number}"
            for end, time_ms in enumerate(times_ms, 1):
                slots += f'<TIME_SLOT TIME_SLOT_ID="{name}-{end}" TIME_VALUE="{time_ms}"/>'
            body += (
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{name}" '
                f'TIME_SLOT_REF1="{name}-1" TIME_SLOT_REF2="{name}-2">'
                f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        body += "</TIER>"
    video.with_suffix(".eaf").write_text(
        f'<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/{video.name}" '
        f'MIME_TYPE="video/mp4"/></HEADER><TIME_ORDER>{slots}</TIME_ORDER>{body}'
        "</ANNOTATION_DOCUMENT>"
    )


def test_the_recordings_tutorial(built, tmp_path, task_file):
    clips = read_table(built / "data/index/videos.csv").merge(
        read_table(built / "data/index/labels.csv")
    )
    for subject, own in list(clips.groupby("subject"))[3:]:
        ends = own.sort_values("label").path.iloc[[0, -1]]
        frames = [
            frame
            for path in ends
            for frame in engagement.sample_frames(built / "data/raw" / path, 20)
        ]
        video = write_video(tmp_path / f"study/s{subject}_lesson1.mp4", frames, fps=2)
        first = [(0, 10000, "low"), (10000, 20000, "high")]
        second = [(0, 5200, "low"), (5200, 20000, "high")]
        write_eaf(video, {"rater_a": first, "rater_b": second})

    places = {"/path/to/study": tmp_path / "study"}
    made = follow("docs/tutorial-recordings.md", tmp_path, built, places, task_file)
    windows = pd.read_csv(made / "windows.csv")
    assert set(zip(windows.start_s, windows.label, strict=True)) == {
        (0, "low"),
        (10, "high"),
        (15, "high"),
    }
    assert json.loads((made / "metrics/behaviour.json").read_text())["clips_left_out"] == 5
    # So `predict` keeps to the raters' windows, although their last frames come 0.5 s earlier.
    assert json.loads((made / "models/behaviour/model.json").read_text())["span_s"] == 5
    page = (made / "results/report/report.html").read_text()
    assert "Agreement with the raters" in page
    assert "What drives behaviour" in page


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_environment_runs_the_tutorial(source, built, lecture, tmp_path, task_file):
    shell = Project(tmp_path)
    package = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        shell.run("python", "-m", "pip", "wheel", "--no-deps", REPOSITORY)
        (package,) = tmp_path.glob("*.whl")
    shell.run("python", "-m", "venv", "env")
    shell.run("env/bin/pip", "install", "--constraint", REPOSITORY / "constraints.txt", package)
    alone = {"PATH": f"{tmp_path / 'env/bin'}:/usr/bin:/bin", "PYTHONPATH": ""}
    assert str(tmp_path) in shell.run("engagement", "--version", variables=alone).text
    follow_the_tutorial(built, lecture, tmp_path, task_file, alone)
    shutil.rmtree(tmp_path / "env")
