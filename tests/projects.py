"""Small real projects, driven through the real `dvc`."""

import atexit
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

import engagement
from engagement.datasets.demo import render_demo
from engagement.datasets.settings import DemoSettings
from engagement.pipeline.project.dvc import child_environment
from engagement.runtime.files import hash_file
from tests import warm_python
from tests.videos import write_video

REPOSITORY = Path(__file__).parents[1]
BACKBONE = "tf_efficientnetv2_b0.in1k"
CLIPS, COPIES = 42, 18
SMALL = {
    "streams.scene": {"frames": 3, "crop": "none", "size": 32, "backbone": BACKBONE},
    "streams.face": {"frames": 3, "crop": "haar", "size": 32, "backbone": BACKBONE},
    "streams.face_crops": {"frames": 2, "crop": "mtcnn", "size": 48, "backbone": None},
    "models.vibed_lstm.network.temporal": {"name": "lstm", "hidden": 16},
    "models.vibed_lstm.training.epochs": 3,
    "models.vibed_transformer.network.temporal": {"name": "transformer", "width": 16},
    "models.vibed_transformer.training.epochs": 2,
    "models.refeip.training.epochs": 1,
}


class Run:
    def __init__(self, finished):
        self.code, self.text = finished.returncode, finished.stdout

    @property
    def stages(self):
        return set(re.findall(r"Running stage '(.+)':", self.text))

    @property
    def computed(self):
        """The clips that each stage computed, for the stages that computed any."""
        counts = re.findall(r"^(\S+): (\d+) computed", self.text, re.MULTILINE)
        return {stage: int(count) for stage, count in counts if int(count)}


@cache
def warm_path():
    """A PATH with the programs of tests/warm_python.py first."""
    folder = Path(tempfile.mkdtemp())
    python, script, address = sys.executable, warm_python.__file__, str(folder / "socket")
    environment = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}  # read as timm is imported
    server = subprocess.Popen(
        [python, "-P", script, address], stdout=subprocess.PIPE, env=environment
    )
    atexit.register(lambda: (server.kill(), shutil.rmtree(folder)))
    assert server.stdout.readline()
    client = shlex.join([python, "-IS", script, address])
    shims = {"python": warm_python.PYTHON_SHIM.format(client=client, python=shlex.quote(python))}
    for name in ("dvc", "engagement"):
        command = shlex.quote(str(Path(python).with_name(name)))
        shims[name] = warm_python.COMMAND_SHIM.format(client=client, command=command)
    for name, shim in shims.items():
        (folder / name).write_text(shim)
        (folder / name).chmod(0o700)
    return os.pathsep.join([str(folder), child_environment()["PATH"]])


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)

    def __truediv__(self, path):
        return self.folder / path

    def start(self, *command, variables=None, **options):
        identity = {
            f"GIT_{role}_{field}": value
            for role in ("AUTHOR", "COMMITTER")
            for field, value in (("NAME", "test"), ("EMAIL", "test@example.invalid"))
        }
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=child_environment(**identity | (variables or {})),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *command, fails=False, cold=False, variables=None, **options):
        """Programs start warm, except under --force, which a stage reads from its parent."""
        if sys.platform == "linux" and not cold and "--force" not in command:
            variables = {"PATH": warm_path()} | (variables or {})
        return finish(self.start(*command, variables=variables, **options), fails=fails)

    def repro(self, *targets, **options):
        # DVC's run cache would hide whether the clip cache works.
        return self.run("dvc", "repro", "--no-run-cache", *targets, **options)

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "commit", "--quiet", "--message", "Results")

    def params(self):
        return YAML(typ="safe").load(self / "params.yaml")

    def set_params(self, changes):
        yaml = YAML()
        params = yaml.load(self / "params.yaml")
        for key, value in changes.items():
            *parents, last = key.split(".")
            section = params
            for parent in parents:
                section = section[parent]
            section[last] = value
        yaml.dump(params, self / "params.yaml")

    def edit(self, path, old, new):
        text = (self / path).read_text()
        assert old in text
        (self / path).write_text(text.replace(old, new, 1))

    def hashes(self, *folders):
        files = [file for folder in folders for file in (self / folder).rglob("*")]
        assert files
        return {str(f.relative_to(self.folder)): hash_file(f) for f in files if f.is_file()}

    def copy(self, folder):
        """Files that are only ever replaced, never edited, are linked rather than copied."""

        def link_or_copy(source, target):
            is_fixed = any(part in source for part in ("/.dvc/cache/files/", "/data/cache/"))
            (os.link if is_fixed else shutil.copy2)(source, target)

        shutil.copytree(self.folder, folder, symlinks=True, copy_function=link_or_copy)
        copy = Project(folder)
        copy.link_videos(
            shutil.copytree(self / "data/raw", folder.with_name(f"{folder.name}-videos"))
        )
        return copy

    def with_source(self):
        """Make it as the repository is, with a src that its stages run."""
        shutil.copytree(REPOSITORY / "src", self / "src")
        for name in (".engagement.json", "stages/__init__.py"):
            shutil.copy(REPOSITORY / name, self / name)
        return self

    def status(self):
        """The stages that DVC would run next."""
        return set(json.loads(self.run("dvc", "status", "--json").text))

    def link_videos(self, dataset):
        (self / "data").mkdir(exist_ok=True)
        (self / "data/raw").unlink(missing_ok=True)
        (self / "data/raw").symlink_to(dataset)

    def labels(self, split):
        return f"data/raw/Labels/{split}Labels.csv"

    def rows(self, split):
        return [
            line.split(",") for line in (self / self.labels(split)).read_text().splitlines()[1:]
        ]

    def set_rows(self, split, rows):
        header = (self / self.labels(split)).read_text().splitlines()[0]
        (self / self.labels(split)).write_text("\n".join([header, *map(",".join, rows), ""]))

    def video(self, name):
        return next((self / "data/raw/DataSet").rglob(name))

    def add_clip(self):
        """One more test clip, of a subject who is there already."""
        known = self.video(self.rows("Test")[0][0])
        stem = f"{known.parents[1].name}9999"
        write_mirrored(known, known.parents[1] / stem / f"{stem}.mp4")
        self.set_rows("Test", [*self.rows("Test"), [f"{stem}.mp4", "0", "2", "0", "0"]])


def finish(process, fails=False):
    try:
        text, _ = process.communicate(timeout=900)
    finally:
        process.kill()
    run = Run(subprocess.CompletedProcess(process.args, process.returncode, text))
    assert bool(run.code) == fails, text
    return run


def write_mirrored(source, target):
    write_video(target, np.flip(engagement.sample_frames(source, 12), axis=2), fps=6)


def make_small_project(folder, dataset):
    if not dataset.exists():
        dataset.mkdir()
        render_demo(dataset, DemoSettings())
    engagement.init(folder, dataset=dataset)
    project = Project(folder)
    project.set_params(SMALL)
    return project


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def stopping(process):
    try:
        yield process
    finally:
        process.kill()
        process.wait()
