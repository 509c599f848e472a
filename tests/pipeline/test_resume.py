"""A disturbed run goes on from where it was, and ends as an undisturbed one does."""

import os
import re
import shutil
import signal

import psutil
import pytest

from tests.projects import CLIPS, COPIES, finish, wait_until

pytestmark = pytest.mark.xdist_group("resume")

# Enough frames that a stage can be caught halfway.
LONGER = {"streams.scene.frames": 20, "streams.face_crops.frames": 4}
LONGER["models.vibed_lstm.training.epochs"] = 150
LONGER["models.vibed_lstm.streams"] = ["face"]
OUTPUTS = {
    "features@scene": "data/features/scene",
    "faces@face_crops": "data/faces/face_crops",
    "train@vibed_lstm": "models/vibed_lstm",
}


@pytest.fixture(scope="module")
def prepared(built, tmp_path_factory):
    project = built.copy(tmp_path_factory.mktemp("prepared") / "project")
    project.set_params(LONGER)
    project.repro("sample@scene", "sample@face_crops")
    return project


@pytest.fixture(scope="module")
def undisturbed(prepared, tmp_path_factory):
    project = prepared.copy(tmp_path_factory.mktemp("undisturbed") / "project")
    project.repro(*OUTPUTS)
    return project


@pytest.fixture
def project(prepared, tmp_path):
    yield prepared.copy(tmp_path / "project")
    shutil.rmtree(tmp_path)


def entries(project, kind):
    return set((project / "data/cache" / kind).glob("*/[0-9a-f]*"))


def start_and_wait(project, stage, kind, count):
    before = entries(project, kind)
    process = project.start("dvc", "repro", stage, start_new_session=True)
    wait_until(lambda: len(entries(project, kind) - before) >= count, process)
    return process, lambda: len(entries(project, kind) - before)


def assert_same(project, undisturbed, stage):
    assert project.hashes(OUTPUTS[stage]) == undisturbed.hashes(OUTPUTS[stage])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_features_go_on_from_the_last_clip(project, undisturbed, stop):
    process, finished = start_and_wait(project, "features@scene", "features", 5)
    os.killpg(process.pid, stop)
    assert "Traceback" not in finish(process, fails=True).text
    left = CLIPS + COPIES - finished()
    assert project.repro("features@scene").computed == {"features@scene": left}
    assert_same(project, undisturbed, "features@scene")


def test_faces_go_on_after_a_worker_dies(project, undisturbed):
    process, finished = start_and_wait(project, "faces@face_crops", "faces", 3)
    children = psutil.Process(process.pid).children(recursive=True)
    next(child for child in children if "spawn_main" in " ".join(child.cmdline())).kill()
    assert "A worker process died" in finish(process, fails=True).text
    left = CLIPS - finished()
    assert project.repro("faces@face_crops").computed == {"faces@face_crops": left}
    assert_same(project, undisturbed, "faces@face_crops")


def test_features_go_on_after_the_disk_refuses_a_write(project, undisturbed):
    process, finished = start_and_wait(project, "features@scene", "features", 5)
    for child in psutil.Process(process.pid).children(recursive=True):
        child.rlimit(psutil.RLIMIT_FSIZE, (1000, 1000))
    run = finish(process, fails=True)
    assert re.search(r"Error: .*data/cache/features.*finished work is kept", run.text)
    assert "Traceback" not in run.text
    left = CLIPS + COPIES - finished()
    assert project.repro("features@scene").computed == {"features@scene": left}
    assert_same(project, undisturbed, "features@scene")


def test_training_goes_on_from_the_last_epoch(project, undisturbed):
    process, _ = start_and_wait(project, "train@vibed_lstm", "training", 1)
    os.killpg(process.pid, signal.SIGKILL)
    finish(process, fails=True)
    assert "going on after epoch" in project.repro("train@vibed_lstm").text
    assert_same(project, undisturbed, "train@vibed_lstm")


def test_a_damaged_entry_is_computed_again(project, undisturbed):
    new = {entry.name for entry in entries(undisturbed, "features")}
    new -= {entry.name for entry in entries(project, "features")}
    shutil.rmtree(project / "data/cache")
    shutil.copytree(undisturbed / "data/cache", project / "data/cache")
    entry = next(entry for entry in entries(project, "features") if entry.name in new)
    entry.write_bytes(entry.read_bytes()[:-2] + b"xx")
    assert project.repro("features@scene").computed == {"features@scene": 1}
    assert_same(project, undisturbed, "features@scene")


def test_two_runs_share_a_cache(project, undisturbed, tmp_path):
    pair = project, project.copy(tmp_path / "second")
    shared = {"ENGAGEMENT_CACHE": str(project / "data/cache")}
    for process in [one.start("dvc", "repro", "features@scene", variables=shared) for one in pair]:
        finish(process)
    for one in pair:
        assert_same(one, undisturbed, "features@scene")


def test_a_cluster_gives_the_same_features_though_a_worker_is_killed(
    project, undisturbed, tmp_path
):
    from tests.pipeline.cluster import cluster

    with cluster(project, tmp_path) as (address, workers):
        variables = {"ENGAGEMENT_SCHEDULER": address}
        before = entries(project, "features")
        process = project.start(
            "dvc", "repro", "features@scene", "faces@face_crops", variables=variables
        )
        wait_until(lambda: len(entries(project, "features") - before) >= 5, process)
        workers[0].kill()
        run = finish(process)
    assert f"Dask cluster at {address}: 2 workers" in run.text
    assert run.computed == {"features@scene": CLIPS + COPIES, "faces@face_crops": CLIPS}
    assert_same(project, undisturbed, "features@scene")
    assert_same(project, undisturbed, "faces@face_crops")
