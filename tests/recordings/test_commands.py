import shutil
import sys
from unittest.mock import Mock

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import engagement
from engagement.models.network import Network
from engagement.pipeline.commands import find_params
from engagement.recordings import extraction
from engagement.recordings.batch import predict_to_file
from engagement.recordings.files import list_videos
from engagement.recordings.gradcam import heat_maps
from engagement.video import footage
from tests.projects import CLIPS, Project


@pytest.fixture
def clips(built, monkeypatch):
    monkeypatch.chdir(built.folder)
    return [built.video(row[0]) for row in built.rows("Test")]


def test_extract_gives_the_pipeline_s_features_and_skips_finished_files(clips, tmp_path):
    first = engagement.extract(clips[:2], tmp_path)
    with h5py.File(first.computed[clips[0]]) as stored:
        for name in ("scene", "face"):
            assert np.array_equal(stored[name], engagement.open_stream(name)[clips[0].stem])
        assert (stored["times_s/face"].shape, stored["boxes/face"].shape) == ((3,), (3, 4))
    second = engagement.extract([tmp_path / "absent.mp4", *clips[:3]], tmp_path)
    assert (second.skipped, list(second.computed)) == (first.computed, [clips[2]])
    assert "absent.mp4 cannot be read" in str(*second.failed.values())


def test_extract_decodes_once_unless_the_frames_are_too_large_to_hold(clips, monkeypatch):
    started, read_frames = [], footage.read_frames

    def counted(*arguments, **options):
        started.append(1)
        yield from read_frames(*arguments, **options)

    monkeypatch.setattr(footage, "read_frames", counted)
    both = {name: find_params().stream(name).with_weights() for name in ("scene", "face")}
    both["face"] = both["face"].model_copy(update={"frames": 4})
    held = extraction.read_streams(footage.Footage(clips[0]), both)
    assert len(started) == 1
    monkeypatch.setattr(extraction, "MAX_HELD_BYTES", 1000)
    np.testing.assert_equal(extraction.read_streams(footage.Footage(clips[0]), both), held)
    assert len(started) == 5


def test_videos_with_one_stem_never_overwrite_each_other(clips, tmp_path):
    twins = [tmp_path / name / "clip.mp4" for name in "abc"]
    for twin, clip in zip(twins, clips, strict=False):
        twin.parent.mkdir()
        shutil.copy(clip, twin)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/clip-2.h5").write_text("the user's")
    files = engagement.extract(twins[:2], tmp_path / "out").computed
    files |= engagement.extract(twins[2], tmp_path / "out").computed
    assert [file.name for file in files.values()] == ["clip.h5", "clip-3.h5", "clip-4.h5"]
    assert engagement.extract(twins[::-1], tmp_path / "out").skipped == files
    assert (tmp_path / "out/clip-2.h5").read_text() == "the user's"
    shutil.copy(clips[4], twins[0])
    assert engagement.extract(twins, tmp_path / "out").computed == {twins[0]: files[twins[0]]}


def test_outside_a_project_the_paper_s_settings_apply(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    paper = find_params().streams()
    assert [(paper[name].frames, paper[name].size) for name in ("scene", "face")] == [(60, 224)] * 2


def test_a_subfolder_is_in_the_project_and_another_pipeline_is_not(built, monkeypatch, tmp_path):
    monkeypatch.chdir(built / "metrics")
    assert find_params().stream("face").size == 32
    assert len(engagement.open_stream("face")) == CLIPS
    monkeypatch.chdir(tmp_path)
    for name in ("dvc.yaml", "params.yaml"):
        (tmp_path / name).write_text("theirs: 1")
    assert find_params().stream("face").size == 224
    with pytest.raises(engagement.UserError, match="another pipeline"):
        engagement.init(tmp_path)


def test_linked_folders_are_searched_once(tmp_path):
    for name in ("in/10.mp4", "in/9.MOV", "in/._9.MOV", "other/a.avi"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "in/link").symlink_to(tmp_path / "other")
    (tmp_path / "other/back").symlink_to(tmp_path / "in")
    assert [video.name for video in list_videos(tmp_path / "in")] == ["9.MOV", "10.mp4", "a.avi"]


def test_no_command_replaces_a_file_that_is_not_its_own(built, clips, tmp_path):
    picture, table = tmp_path / f"{clips[0].stem}.png", tmp_path / "labels.csv"
    for file in (picture, table):
        file.write_text("mine")
    with pytest.warns(UserWarning, match="synthetic"):
        predictor = engagement.Predictor(built / "models/pooled")

    def predict(out):
        predict_to_file(
            {"pooled": predictor}, clips[:1], out, plots=tmp_path, stride_s=None, whole=False
        )

    for command in (
        lambda: predict(table),
        lambda: engagement.audit(built / "data/raw", manifest=table),
        lambda: engagement.inspect(clips[0], picture),
    ):
        with pytest.raises(engagement.UserError, match="not an earlier output"):
            command()
    for out in ("windows.csv", "windows.json") * 2:
        predict(tmp_path / out)
    assert picture.read_text() == table.read_text() == "mine"
    assert {file.stem for file in tmp_path.glob("*.png")} == {picture.stem, f"{picture.stem}-2"}


def test_audit_writes_a_manifest(built, tmp_path):
    run = Project(tmp_path).run("engagement", "audit", built / "data/raw", "--manifest", "m.csv")
    manifest = pd.read_csv(tmp_path / "m.csv")
    assert f"{CLIPS} usable clips" in run.text
    assert list(manifest) == ["clip_id", "path", "subject", "split", "label", "start_s", "end_s"]
    assert manifest.split.value_counts().to_dict() == {"train": 26, "validation": 8, "test": 8}


def test_a_model_that_another_branch_left_behind_is_refused(project, tmp_path):
    project.set_params({"models.pooled.training.refit": False})
    project.repro("train@pooled")
    project.run("git", "restore", ".")
    model = project / "models/pooled"
    with pytest.raises(engagement.UserError, match="Run `dvc checkout`"):
        engagement.Predictor(model)
    with pytest.raises(engagement.UserError, match="Run `dvc checkout`"):
        engagement.evaluate(project / "data/raw", model, tmp_path / "out")
    other = engagement.Predictor(shutil.copytree(model, tmp_path / "copy")).model
    project.run("dvc", "checkout", "train@pooled")
    assert engagement.Predictor(model).model.members != other.members
    (model / other.members[0].file).write_bytes(b"")
    with pytest.raises(engagement.UserError, match="missing or damaged"):
        engagement.evaluate(project / "data/raw", model, tmp_path / "out")


def test_inspect_draws_copies_only_for_a_model_that_trains_on_them(project, monkeypatch):
    model = {"network": {"name": "pooled"}, "training": {"augmented": True}}
    further = model | {"streams": ["scene"], "target": "boredom"}
    project.set_params({"models": {"a": model | {"streams": ["face"]}, "b": further}})
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr("engagement.recordings.inspection.save_sheet", sheet := Mock())
    engagement.inspect(project.video(project.rows("Test")[0][0]))
    captions = [caption.split() for caption in sheet.call_args.args[3]]
    assert [words[0].strip(",:") for words in captions if words[-1] == "augmented"] == ["face"]


def test_sheets_stay_out_of_git_and_dvc(project):
    clip_id = project.rows("Test")[0][0].split(".")[0]
    project.run("engagement", "gradcam", clip_id, "--model", "models/refeip", "--out", "sheets")
    assert (project / f"sheets/{clip_id}-gradcam.png").read_bytes().startswith(b"\x89PNG")
    assert project.run("git", "status", "--short").text == ""
    assert project.run("dvc", "status", "--json").text.strip() == "{}"


class BrightnessMeter(Network):
    """Class 0 likes bright pixels, and class 1 dislikes them."""

    def __init__(self):
        super().__init__()
        self.map = nn.Conv2d(3, 1, 1, bias=False)
        nn.init.ones_(self.map.weight)

    def gradcam_layer(self):
        return self.map

    def forward(self, clip):
        total = self.map(clip[0].permute(0, 3, 1, 2).float()).mean()
        return torch.stack([total, -total])[None]


def test_gradcam_points_at_the_evidence():
    clip = torch.zeros(1, 2, 8, 8, 3, dtype=torch.uint8)
    clip[0, 0, 2, 5] = 255
    maps, predicted = heat_maps(BrightnessMeter(), clip, None)
    assert (predicted, maps[0, 2, 5], maps.sum()) == (0, 1, 1)
    assert not heat_maps(BrightnessMeter(), clip, 1)[0].any()


def test_help_loads_no_heavy_library(tmp_path):
    check = "import sys; from engagement.cli import annotations, datasets, models, project, videos"
    check += "; print({'numpy', 'torch', 'dvc'} & sys.modules.keys())"
    assert Project(tmp_path).run(sys.executable, "-c", check).text == "set()\n"


def test_every_public_name_exists():
    assert all(callable(getattr(engagement, name)) for name in engagement.__all__)
