import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import engagement
from engagement.recordings.predictor import BOX, predict_together
from engagement.store.tables import read_table
from engagement.streams.stream import Stream
from engagement.video import footage
from tests.projects import Project
from tests.videos import write_video

pytestmark = pytest.mark.filterwarnings("ignore:.*synthetic demo")
P = [f"p_{level}" for level in range(4)]


@pytest.fixture(autouse=True)
def _exported_backbone(built, monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(built / "data/cache"))


@pytest.fixture(scope="module")
def recording(built, tmp_path_factory):
    """Four seconds of a face, six of an empty room, and four of the face."""
    face = list(engagement.sample_frames(built.video(built.rows("Test")[0][0]), 20))
    empty = [np.full_like(face[0], 90)] * 60
    frames = [*face, *face[::-1], *empty, *face, *face[::-1]]
    return write_video(tmp_path_factory.mktemp("recording") / "lesson $1$.mp4", frames, fps=10)


@pytest.mark.parametrize("name", ["vibed_lstm", "vibed_transformer", "refeip", "pooled"])
def test_a_copied_model_gives_the_evaluate_stage_s_probabilities(
    built, name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match="trained on the synthetic demo"):
        predictor = engagement.Predictor(shutil.copytree(built / "models" / name, "copy"))
    stored = read_table(built / f"results/predictions/{name}.csv", numbers="p_.*")
    for expected in stored[stored.split == "test"].to_dict("records"):
        (window,) = predictor.predict(built.video(f"{expected['clip_id']}.*")).to_dict("records")
        assert [window[p] for p in P] == pytest.approx([expected[p] for p in P], abs=1e-3)
        assert window["label"] == expected["predicted"]


def test_a_model_of_movement_refuses_a_still_and_takes_a_folder_of_frames(built, tmp_path):
    for number, frame in enumerate(
        engagement.sample_frames(built.video(built.rows("Test")[0][0]), 4)
    ):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    predictor = engagement.Predictor(built / "models/pooled")
    with pytest.raises(engagement.UserError, match=r"0\.png is a single picture"):
        predictor.predict(tmp_path / "0.png")
    assert predictor.predict(tmp_path).label.notna().tolist() == [True]


def test_an_empty_room_gets_no_label(built, recording):
    windows = engagement.Predictor(built / "models/pooled").predict(recording)
    empty = windows[(windows.start_s >= 4) & (windows.end_s < 10)]
    present = windows[(windows.end_s < 4) | (windows.start_s >= 10)]
    assert len(empty) >= 2
    assert empty[["label", *P]].isna().all(axis=None)
    assert set(present.face_rate) == {1}
    assert present[P].sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-4)
    assert present.label.notna().all()


def test_windows_share_one_decode_and_their_frames_and_skip_an_empty_room(
    built, recording, monkeypatch
):
    predictor = engagement.Predictor(built / "models/vibed_lstm")
    decodes, embedded = [], []
    read_frames, values = footage.read_frames, Stream.encode
    monkeypatch.setattr(
        footage, "read_frames", lambda *a, **k: decodes.append(1) or read_frames(*a, **k)
    )
    monkeypatch.setattr(
        Stream,
        "encode",
        lambda s, f, times, *rest: embedded.append(len(times)) or values(s, f, times, *rest),
    )
    apart = predictor.predict(recording)
    frames_apart = sum(embedded)
    overlapping = predictor.predict(recording, stride_s=0.1)
    assert len(decodes) == 2
    frames_to_a_window = sum(stream.frames for stream in predictor.streams)
    assert frames_apart <= (len(apart) - 2) * frames_to_a_window
    assert frames_apart <= sum(embedded) - frames_apart <= len(apart) * frames_to_a_window
    assert len(overlapping) > 1.5 * len(apart)
    pd.testing.assert_frame_equal(overlapping.merge(apart[["start_s"]]), apart)


def test_scene_models_and_person_baselines_predict_too(project, recording):
    model = {
        "streams": ["scene"],
        "network": {"name": "pooled"},
        "training": {"person_baseline": True},
    }
    project.set_params({"models.relative": model})
    project.repro("evaluate@relative")
    predictor = engagement.Predictor(project / "models/relative")
    others = sorted(project.video(project.rows("Test")[0][0]).parents[1].iterdir())
    windows = predictor.predict(recording, baseline=others)
    assert windows.label.isna().tolist() == (windows.face_rate == 0).tolist()
    assert 0 < windows.label.count() < len(windows)
    for baseline, message in (([], "Name other recordings"), (recording, "has no baseline")):
        with pytest.raises(engagement.UserError, match=message):
            predictor.predict(recording, baseline=baseline)
    # With the person's other clips, a clip gets the answer that it was scored with.
    stored = read_table(project / "results/predictions/relative.csv", numbers="p_.*")
    expected = stored.set_index("clip_id").loc[others[0].name, P]
    (found,) = predictor.predict(project.video(f"{others[0].name}.*"), baseline=others)[
        P
    ].to_numpy()
    assert found == pytest.approx(expected.tolist(), abs=1e-3)
    metrics = json.loads((project / "metrics/relative.json").read_text())
    assert metrics["test_with_face"] == {"clips_without_face": 0}


def test_several_models_share_one_decode_and_answer_as_they_do_alone(built, recording, monkeypatch):
    predictors = [
        engagement.Predictor(built / "models" / name) for name in ("pooled", "vibed_lstm")
    ]
    alone = [predictor.predict(recording) for predictor in predictors]
    decodes, read_frames = [], footage.read_frames
    monkeypatch.setattr(
        footage, "read_frames", lambda *a, **k: decodes.append(1) or read_frames(*a, **k)
    )
    for (together, _), expected in zip(predict_together(predictors, recording), alone, strict=True):
        pd.testing.assert_frame_equal(together, expected)
    assert len(decodes) == 1


@pytest.mark.parametrize("out", ["windows.csv", "windows.json"])
def test_one_bad_file_stops_no_other(built, recording, tmp_path, out):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/a.mp4").touch()
    shutil.copy(recording, tmp_path / "videos")
    shutil.copy(recording, tmp_path / "videos" / os.fsdecode(b"caf\xe9.mp4"))
    (tmp_path / "videos/notes.xyz").touch()
    (tmp_path / "plots").mkdir()
    (tmp_path / "plots/.gitignore").write_text("mine")
    Project(tmp_path).run("git", "init", "--quiet")
    options = "--model", built / "models/pooled", "--out", out, "--plots", "plots"
    run = Project(tmp_path).run("engagement", "predict", "videos", *options, fails=True)
    assert "1 of the videos failed:\n  videos/a.mp4" in run.text
    assert "Warning: " in run.text
    assert "Traceback" not in run.text
    table = (pd.read_csv if out.endswith("csv") else pd.read_json)(tmp_path / out)
    assert list(table) == [
        "video",
        "start_s",
        "end_s",
        "label",
        "face_rate",
        *P,
        "person",
        "status",
        *BOX,
    ]
    assert set(table.video) == {f"videos/{recording.name}", r"videos/caf\xe9.mp4"}
    assert "skipped: 1 .xyz" in run.text
    unignored = Project(tmp_path).run("git", "ls-files", "--others", "--exclude-standard").text
    assert [name for name in unignored.splitlines() if "videos/" not in name] == [
        "plots/.gitignore"
    ]
    assert (tmp_path / f"plots/{recording.stem}.png").read_bytes().startswith(b"\x89PNG")


def change_description(folder, change):
    description = json.loads((folder / "model.json").read_text())
    change(description)
    (folder / "model.json").write_text(json.dumps(description))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: (folder / "model.json").unlink(), "model.json is missing"),
        (
            lambda folder: (folder / "model.json").write_text("{"),
            "model.json is missing or damaged",
        ),
        (
            lambda folder: (folder / "fold0-seed0.safetensors").write_text(""),
            "safetensors is missing or damaged",
        ),
        (lambda folder: change_description(folder, lambda d: d.update(format_version=3)), "newer"),
        (lambda folder: change_description(folder, lambda d: d["classes"].pop()), "does not fit"),
        (
            lambda folder: change_description(
                folder, lambda d: d["streams"]["face"].update(weights_sha256="0")
            ),
            "that the model was trained on",
        ),
    ],
)
def test_a_damaged_model_is_explained(built, tmp_path, harm, message):
    harm(folder := shutil.copytree(built / "models/pooled", tmp_path / "model"))
    with pytest.raises(engagement.UserError, match=message):
        engagement.Predictor(folder)
