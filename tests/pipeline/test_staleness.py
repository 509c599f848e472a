"""Nothing that happens before or during a run leaves a stale result marked as fresh."""

import json
import os
import signal
from contextlib import contextmanager

import psutil
import pytest

import engagement
from engagement.pipeline.params import Params
from engagement.pipeline.stages.code import code
from engagement.runtime.registry import Registry
from engagement.store import fingerprints
from tests.projects import CLIPS, COPIES, finish, wait_until

LONG_TRAINING = {"models.vibed_lstm.training.epochs": 60, "models.vibed_lstm.streams": ["face"]}
HIDDEN = "models.vibed_lstm.network.temporal.hidden"
STREAMS = ["scene", "face", "face_crops"]
MODELS = ["vibed_lstm", "vibed_transformer", "refeip", "pooled"]


@contextmanager
def paused(project, stage, kind, *, fails=True):
    """Stop a stage once it has cached something new. Afterwards, the list holds its run."""

    def entries():
        return set((project / "data/cache" / kind).glob("*/[0-9a-f]*"))

    before, process, runs = entries(), project.start("dvc", "repro", stage), []
    wait_until(lambda: entries() - before, process)
    children = psutil.Process(process.pid).children(recursive=True)
    for child in children:
        child.send_signal(signal.SIGSTOP)
    try:
        yield runs
    finally:
        for child in children:
            child.send_signal(signal.SIGCONT)
    runs.append(finish(process, fails=fails))
    assert "Traceback" not in runs[0].text


def test_its_own_param_stops_a_stage_and_another_model_s_does_not(project):
    project.set_params(LONG_TRAINING)
    with paused(project, "train@vibed_lstm", "training") as runs:
        project.set_params({HIDDEN: 8})
    assert "models.vibed_lstm changed while this stage ran" in runs[0].text
    with paused(project, "train@vibed_lstm", "training", fails=False):
        project.set_params({"models.refeip.training.learning_rate": 0.5})
    saved = json.loads((project / "models/vibed_lstm/model.json").read_text())
    assert saved["network"]["temporal"]["hidden"] == 8


def test_a_label_saved_during_the_index_stops_it(project):
    for row in project.rows("Train"):  # new content, so that there is work to stop in
        video = project.video(row[0])
        video.write_bytes(video.read_bytes() + bytes(8))
    rows = project.rows("Test")
    rows[0][2] = "1"
    with paused(project, "index", "checks") as runs:
        project.set_rows("Test", rows)
    assert "TestLabels.csv changed while this stage ran" in runs[0].text
    project.repro("index")
    assert f"{rows[0][0][:-4]},900007,1" in (project / "data/index/labels.csv").read_text()


def test_code_saved_during_the_features_stops_them(project):
    project.with_source().set_params({"streams.scene.frames": 20})
    with paused(project, "features@scene", "features") as runs:
        project.edit("src/engagement/streams/pixels.py", "INTER_AREA", "INTER_NEAREST")
    assert "The pixels step was edited" in runs[0].text
    with paused(project, "features@scene", "features", fails=False) as runs:
        project.edit("src/engagement/training/loop.py", "[seed, epoch]", "[epoch, seed]")
        project.edit("src/engagement/streams/pixels.py", "import cv2", "import cv2  # a comment")
    assert runs[0].computed == {"features@scene": CLIPS + COPIES}


def test_code_saved_during_training_stops_it(project):
    project.with_source().set_params(LONG_TRAINING)
    with paused(project, "train@vibed_lstm", "training") as runs:
        project.edit("src/engagement/models/networks/vibed.py", "nn.ReLU()", "nn.GELU()")
    assert "The train step was edited" in runs[0].text
    run = project.repro("train@vibed_lstm")
    assert "train@vibed_lstm: kept" in run.text
    assert "going on" not in run.text


def test_a_model_trained_on_zeros_is_never_served_to_unedited_code(project):
    source, read = "src/engagement/pipeline/stages/train.py", 'store[clip]["features"]'
    project.with_source().edit(source, read, f"0 * {read}")
    # The cache has seed 0 from the unedited code, and will have seed 1 only from the edited.
    project.set_params({"seeds": [0, 1]})
    assert ": reused" not in project.repro("train@pooled").text
    of_zeros = project.hashes("models/pooled")
    project.edit(source, f"0 * {read}", read)
    assert "seed 1: kept" in project.repro("train@pooled").text
    assert not of_zeros.items() & project.hashes("models/pooled").items()


def test_force_computes_again(project, built):
    stages = "features@scene", "train@pooled"
    run = project.repro("--force", "--single-item", *stages)
    assert run.computed == {"features@scene": CLIPS + COPIES}
    assert "train@pooled: kept" in run.text
    assert project.hashes("data/features", "models") == built.hashes("data/features", "models")


def test_a_damaged_shard_is_refused_and_the_remedy_works(project, built):
    shard = max((project / "data/features/face").glob("*.h5"), key=os.path.getsize)
    content = shard.read_bytes()
    shard.write_bytes(content[:-200] + bytes(100) + content[-100:])
    with pytest.raises(engagement.UserError, match=r"damaged.*`dvc checkout --force`"):
        engagement.open_stream("face", project.folder)
    project.run("dvc", "checkout", "--force")
    assert project.hashes("data/features/face") == built.hashes("data/features/face")


def test_a_video_overwritten_with_the_same_size_and_time_is_refused_and_the_remedy_works(project):
    project.repro("index")
    video = project.video(project.rows("Test")[0][0])
    status, content = video.stat(), video.read_bytes()
    video.write_bytes(content.replace(b"x264", b"X264", 1))
    os.utime(video, ns=(status.st_atime_ns, status.st_mtime_ns))
    project.set_params({"streams.scene.frames": 5})
    remedy = "--force", "--single-item", "index"
    assert f"`dvc repro {' '.join(remedy)}`" in project.repro("sample@scene", fails=True).text
    project.repro(*remedy)
    assert project.repro("sample@scene").computed["sample@scene"] >= 1


def each(stages, names):
    return {f"{stage}@{name}" for stage in stages.split() for name in names}


@contextmanager
def loaded_with_an_edit(path):
    """As if this process had started after the edit. A real one would import torch each time."""
    sources = fingerprints._LOADED[fingerprints.step_of(path)]
    caches = fingerprints.fingerprint, fingerprints.Code.of
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sources, path, sources[path] + b"\nEDITED = True\n")
        for cache in caches:
            cache.cache_clear()
        try:
            yield
        finally:
            for cache in caches:
                cache.cache_clear()


def test_an_edit_redoes_exactly_the_stages_that_can_run_it(project, monkeypatch):
    dataset, report = {"demo", "index"}, {"coverage", "report"}
    models = each("train evaluate", MODELS)
    streams = each("sample faces features", STREAMS) | each("inputs", MODELS) | {"augment"}
    everything = {"people"} | dataset | streams | models | report
    expected = {
        "runtime/files.py": everything,
        "store/shards.py": everything,
        "video/decoding/display.py": everything,
        "datasets/labelling/labels.py": dataset | report,
        "faces/follow.py": each("faces", STREAMS),
        "faces/people/tiles.py": {"people"} | each("faces", STREAMS) | each("evaluate", MODELS),
        "faces/haar.py": {"faces@face"} | models - each("train evaluate", ["refeip"]),
        "streams/effects.py": each("features", STREAMS) | {"augment"} | models,
        "models/heads/lstm.py": models,
        "training/examples.py": models,
        "evaluation/metrics.py": each("evaluate", MODELS),
        "evaluation/report/table.py": report,
        "recordings/predictor.py": set(),
        "pipeline/outputs.py": everything,
        "cli/app.py": set(),
    }
    monkeypatch.chdir(project.with_source().folder)
    monkeypatch.setattr(Registry, "plugin_folder", Registry.plugin_folder)
    for path, stages in expected.items():
        with loaded_with_an_edit(path):
            code(Params())
        assert project.status() - {"code"} == stages, path


def test_editing_training_the_report_or_a_detector_computes_no_feature(project):
    project.with_source()
    for path in ("training/loop.py", "evaluation/report/page.py", "faces/haar.py"):
        project.edit(f"src/engagement/{path}", "\n\nfrom ", "\n\nEDITED = True\nfrom ")
    assert project.repro("features").computed == {"faces@face": CLIPS}
