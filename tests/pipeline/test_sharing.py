"""Sharing features through a remote, and comparing branches."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import boto3
import h5py
import pytest
from moto.server import ThreadedMotoServer

from engagement import UserError
from engagement.store.lock import check_is_checked_out, locked_output
from tests.projects import REPOSITORY, Project

HDF5_SIGNATURE = b"\x89HDF"


def share(project, url, **options):
    project.run("dvc", "remote", "add", "--default", "team", url)
    for name, value in options.items():
        project.run("dvc", "remote", "modify", "team", name, value)
    project.commit()
    project.run("dvc", "push")
    teammate = Project(project.folder.with_name("teammate"))
    project.run("git", "clone", "--quiet", ".", teammate.folder)
    teammate.run("dvc", "pull")
    return teammate


def assert_no_pixels(objects, project):
    """Everything is text, weights, a chart, or arrays that are not pictures."""
    allowed = {file.read_bytes() for file in (project / "models").rglob("*.safetensors")}
    allowed |= {file.read_bytes() for file in (project / "results/report/figures").iterdir()}
    datasets = set()
    for content in objects:
        if content.startswith(HDF5_SIGNATURE):
            with h5py.File(io.BytesIO(content)) as shard:
                datasets |= set(shard)
        elif content not in allowed:
            assert "base64" not in content.decode()
    assert datasets == {
        *[
            "clip_id",
            "copy",
            "key",
            "span_s",
            "note",
            "area_px",
            "pictures",
            "brightness",
            "times_s",
            *("looks", "states", "scene", "people", "is_alive", "turn_deg"),
            "boxes",
            "found",
            "features",
            "made_on",
        ]
    }


@pytest.fixture
def s3(monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    bucket = boto3.resource("s3", endpoint_url=endpoint).create_bucket(Bucket="team")
    yield endpoint, bucket
    bucket.object_versions.delete()
    bucket.delete()
    server.stop()


def test_a_teammate_without_videos_edits_a_head_and_the_loop(project, tmp_path):
    remote = tmp_path / "remote"
    teammate = share(project, remote)
    assert_no_pixels((file.read_bytes() for file in remote.rglob("*") if file.is_file()), project)
    shutil.rmtree(remote)

    teammate.repro(fails=True)
    assert not (teammate / "data/index/videos.csv").exists()
    teammate.run("dvc", "checkout")
    assert teammate.hashes("data/index", "data/features") == project.hashes(
        "data/index", "data/features"
    )

    teammate.with_source().edit("src/engagement/models/networks/vibed.py", "nn.ReLU()", "nn.GELU()")
    teammate.edit("src/engagement/training/loop.py", "[seed, epoch]", "[epoch, seed]")
    run = teammate.run("engagement", "retrain")
    models = ["vibed_lstm", "vibed_transformer", "pooled"]
    assert run.stages - {"code"} == {
        f"{stage}@{name}" for stage in ("train", "evaluate") for name in models
    }
    assert "metrics/vibed_lstm.json" in teammate.run("git", "status", "--short").text
    # RefEIP's scores are those of the old loop.
    table = (teammate / "results/report/comparison.md").read_text()
    assert "vibed_lstm" in table
    assert "| refeip" not in table
    assert "lacks refeip" in table

    teammate.set_params({"streams.face.size": 64})
    assert "features@face (streams.face)" in teammate.run("engagement", "retrain", fails=True).text


def test_a_teammate_with_videos_adds_a_clip_and_pushes_little(project, s3):
    endpoint, bucket = s3
    teammate = share(project, "s3://team/dvc", endpointurl=endpoint)
    before = {item.key: item.size for item in bucket.objects.all()}
    assert_no_pixels((bucket.Object(key).get()["Body"].read() for key in before), project)

    teammate.link_videos((project / "data/raw").resolve())
    teammate.add_clip()
    run = teammate.repro("features@face")
    assert run.computed == dict.fromkeys(
        ["index", "people", "sample@face", "faces@face", "features@face"], 1
    )
    teammate.run("dvc", "push")
    new = [item.get()["Body"].read() for item in bucket.objects.all() if item.key not in before]
    assert sum(content.startswith(HDF5_SIGNATURE) for content in new) == 5


def test_new_work_follows_a_push_to_a_version_aware_remote(project, s3):
    endpoint, bucket = s3
    bucket.Versioning().enable()
    project.run("dvc", "remote", "add", "--default", "team", "s3://team/versions")
    for name, value in (("endpointurl", endpoint), ("version_aware", "true")):
        project.run("dvc", "remote", "modify", "team", name, value)
    project.run("dvc", "push", "index", "sample@scene", "train@pooled")
    assert "version_id" in (project / "dvc.lock").read_text()
    model = project / "models/pooled"
    assert "files" in locked_output(Path("models/pooled"), project / "dvc.lock")
    check_is_checked_out(model, names := [file.name for file in model.iterdir()])
    project.edit(model / "model.json", "{", "{ ")
    with pytest.raises(UserError, match="Run `dvc checkout`"):
        check_is_checked_out(model, names)
    shutil.rmtree(project / "data/cache")
    project.add_clip()
    assert project.repro("sample@scene").computed == {"index": 1, "sample@scene": 1}


def test_a_learning_rate_reruns_only_its_model_and_the_branches_compare(project):
    project.run("git", "switch", "--quiet", "--create", "faster")
    project.set_params({"models.vibed_lstm.training.learning_rate": 0.02})
    assert project.repro().stages == {"code", "train@vibed_lstm", "evaluate@vibed_lstm", "report"}
    diff = json.loads(project.run("dvc", "metrics", "diff", "main", "--json").text)
    assert list(diff) == ["metrics/vibed_lstm.json"]
    assert 0 < len(diff["metrics/vibed_lstm.json"]) <= 16
    rows = project.run("engagement", "compare", "--branches").text.splitlines()
    assert max(map(len, rows)) <= 100
    scores = json.loads((project / "metrics/vibed_lstm.json").read_text())
    (row,) = (row.split() for row in rows if " workspace " in row)
    assert row[:2] == ["vibed_lstm", "workspace"]
    assert row[2:6] == [
        f"{scores[split][score]:.3f}"
        for split in ("validation", "test")
        for score in ("accuracy", "macro_f1")
    ]
    assert row[7] == "training.learning_rate=0.02"
    plots = json.loads(project.run("dvc", "plots", "diff", "main", "--json").text)
    assert "errors" not in plots
    for name in ("results/confusion/vibed_lstm.csv", "results/curves/vibed_lstm.csv"):
        assert set(plots["data"][name][0]["revisions"]) == {"main", "workspace"}


def test_experiments_run_in_the_workspace_and_from_the_queue(project):
    rate = "models.vibed_lstm.training.learning_rate"
    run = project.run("dvc", "exp", "run", "-S", f"{rate}=0.02")
    assert run.stages == {"code", "train@vibed_lstm", "evaluate@vibed_lstm", "report"}
    project.run("git", "checkout", ".")
    project.run("dvc", "checkout")
    project.run("dvc", "exp", "run", "--queue", "--allow-missing", "-S", f"{rate}=0.03,0.04")
    run = project.run("dvc", "exp", "run", "--run-all")
    assert not run.computed
    table = project.run("engagement", "compare", "--experiments").text
    assert sorted(re.findall(r"learning_rate=(\S+)", table)) == ["0.02", "0.03", "0.04"]
    documented = re.search("dvc exp show .*", (REPOSITORY / "docs/sharing.md").read_text())[0]
    shown = project.run("bash", "-c", f"{documented} --csv").text
    assert ".dir" not in shown
    rows = [row for row in csv.DictReader(io.StringIO(shown)) if row["Experiment"]]
    assert sorted(row[rate] for row in rows) == ["0.02", "0.03", "0.04"]
    assert len({row["metrics/vibed_lstm.json:test.calibration_error"] for row in rows}) == 3
