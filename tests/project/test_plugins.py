"""The plugins in docs/extending.md run as written, and an edit to one is never stale."""

import json
import re
import shutil

import numpy as np
import pytest

import engagement
from tests.project.test_manual import blocks
from tests.projects import CLIPS, Project

PLUGINS = {
    re.match(r"# (\S+)", code)[1]: code
    for code in blocks("docs/extending.md", "python")
    if code.startswith("# plugins/")
}
WITH_A_HELPER = PLUGINS["plugins/peak.py"].replace(
    "return sequence.amax(1)", "from ._helper import SIGN\n\n        return SIGN * sequence.amax(1)"
)


def test_a_head_is_retrained_after_an_edit_and_loads_only_when_named(project, tmp_path):
    (project / "plugins/peak.py").write_text(WITH_A_HELPER)
    (project / "plugins/_helper.py").write_text("SIGN = 1")
    project.set_params({"models.vibed_lstm.network.temporal": {"name": "peak"}})
    project.repro("train@vibed_lstm")
    first = shutil.copytree(project / "models/vibed_lstm", tmp_path / "first")
    (project / "plugins/_helper.py").write_text("SIGN = -1")
    run = project.run("engagement", "retrain")
    assert run.stages == {"code", "train@vibed_lstm", "evaluate@vibed_lstm", "report"}
    assert "train@vibed_lstm: kept" in run.text

    def predict(model, *options, **expected):
        video = project.video(project.rows("Test")[0][0])
        command = "engagement", "predict", video, "--model", model, "--out", "w.csv", *options
        return project.run(*command, **expected).text

    named = "--plugin", "plugins/peak.py"
    assert "1 of 1 windows" in predict("models/vibed_lstm", *named)
    assert "is not as it was" in predict(first, *named, fails=True)
    (project / "plugins/peak.py").write_text("raise SystemExit('it ran')")
    assert "needs the plugin 'peak.py'" in predict("models/vibed_lstm", fails=True)


def test_a_reader_a_detector_and_an_encoder_build_a_model(project, built, tmp_path):
    for name, code in PLUGINS.items():
        (project / name).write_text(code)
    videos = tmp_path / "named"
    videos.mkdir()
    for split in ("Train", "Validation", "Test"):
        for name, _, level, *_ in project.rows(split):
            shutil.copy(project.video(name), videos / f"{name[:6]}-{level}-{name}")
    project.link_videos(videos)
    params = project.params()
    for text in blocks("docs/extending.md", "yaml")[2:]:
        (tmp_path / "params.yaml").write_text(text)
        params |= Project(tmp_path).params()
    project.set_params(params | {"augment.kinds": []})
    assert project.repro("evaluate").computed["features@colours"] == CLIPS
    stream = engagement.open_stream("colours", project.folder)
    assert stream.columns == ["red", "green", "blue"]
    assert np.shape(list(stream.values())) == (CLIPS, 8, 3)
    saved = json.loads((project / "models/colours/model.json").read_text())
    assert set(saved["plugins"]) == {"colours.py", "chin.py", "peak.py"}

    project.edit("plugins/peak.py", "amax", "amin")
    project.edit("plugins/colours.py", "import numpy", "# A comment.\nimport numpy")
    assert project.repro("features").stages == {"code"}
    project.edit("plugins/colours.py", "255", "256")
    assert project.repro("features").computed == {"features@colours": CLIPS}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\nimport absent", r"mine.py, line 2: ModuleNotFoundError"),
        (PLUGINS["plugins/peak.py"].replace('"peak"', '"tcn"'), "already has a head named tcn"),
    ],
    ids=["error", "taken"],
)
def test_a_faulty_plugin_is_explained(tmp_path, code, message):
    engagement.init(tmp_path)
    (tmp_path / "plugins/mine.py").write_text(code)
    text = Project(tmp_path).repro(fails=True).text
    assert re.search(message, text)
    assert "Traceback" not in text
