"""No clip is computed twice, and none is served stale."""

import shutil

import safetensors.numpy

from engagement.runtime.weights import find_weights
from engagement.store.shards import ClipStore
from tests.projects import BACKBONE, CLIPS, COPIES, write_mirrored

ONE_CLIP = {"index": 1, "people": 1, "sample@face": 1, "faces@face": 1, "features@face": 1}


def test_adding_replacing_or_removing_a_clip_computes_only_that_clip(project, built):
    rows = project.rows("Test")
    project.add_clip()
    assert project.repro("features@face").computed == ONE_CLIP

    added = project.video(project.rows("Test")[-1][0])
    write_mirrored(project.video(rows[1][0]), added)
    run = project.repro("features@face")
    assert run.computed == ONE_CLIP
    assert f"features@face: 1 computed, {CLIPS + COPIES} reused" in run.text

    added.unlink()
    project.set_rows("Test", rows)
    assert project.repro("features@face").computed == {}
    assert project.hashes("data/features/face") == built.hashes("data/features/face")


def test_labels_and_targets_compute_no_original_again(project):
    rows = project.rows("Train")
    next(row for row in rows if row[2] == "3")[2] = "2"
    project.set_rows("Train", rows)
    run = project.repro("features@face")
    assert (run.stages, run.computed) == ({"index", "augment"}, {})

    # Another target has other rare clips, so their copies alone are new.
    before = set(ClipStore.open(project / "data/features/face"))
    project.set_params({"dataset.target": "confusion"})
    for number, row in enumerate(rows):
        row[3] = "1" if number < 4 else "0"
    project.set_rows("Train", rows)
    run = project.repro("features@face")
    new = set(ClipStore.open(project / "data/features/face")) - before
    assert run.computed == {"features@face": len(new)}
    assert all(clip.copy for clip in new)


def test_moving_the_dataset_computes_nothing(project, tmp_path):
    moved = (project / "data/raw").resolve().rename(tmp_path / "moved")
    project.link_videos(moved)
    assert project.repro().stages == set()
    project.set_params({"dataset.root": str(moved)})
    run = project.repro()
    assert (run.stages, run.computed) == ({"code", "demo", "index"}, {})


def test_a_comment_computes_nothing_and_a_change_of_logic_everything(project):
    pixels = "src/engagement/streams/pixels.py"
    project.with_source()
    project.edit(pixels, '"""The one way', '# A comment.\n"""The only way')
    run = project.repro("features@scene")
    assert (run.stages, run.computed) == ({"code"}, {})

    before = project.hashes("data/features/scene")
    project.edit(pixels, "INTER_AREA", "INTER_NEAREST")
    assert project.repro("features@scene").computed == {"features@scene": CLIPS + COPIES}
    assert not before.items() & project.hashes("data/features/scene").items()


def test_changing_a_param_back_computes_nothing(project, built):
    project.set_params({"streams.face.margin": 0.2})
    assert project.repro("features@face").computed == {"features@face": CLIPS + COPIES}
    project.set_params({"streams.face.margin": 0.0})
    run = project.repro("features@face")
    assert (run.stages, run.computed) == ({"code", "features@face"}, {})
    assert project.hashes("data/features/face") == built.hashes("data/features/face")


def test_other_weights_are_never_served_stale(project):
    local = project / f"weights/{BACKBONE}.safetensors"
    shutil.copyfile(find_weights(BACKBONE), local)
    assert project.repro("features@scene").computed == {}
    weights = safetensors.numpy.load_file(local)
    local.write_bytes(safetensors.numpy.save(weights | {"bn2.bias": weights["bn2.bias"] + 1}))
    assert project.repro("features@scene").computed == {"features@scene": CLIPS + COPIES}


def test_a_linked_subfolder_is_refused_rather_than_left_to_go_stale(project, tmp_path):
    folder = project / "data/raw/DataSet/Test"
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    assert "cp -R" in project.repro(fails=True).text
