import os
import shutil
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from engagement.datasets.audit import describe_audit
from engagement.datasets.entries import clip_ids
from engagement.datasets.settings import DatasetSettings, SplitSettings
from engagement.runtime.errors import UserError
from tests.datasets.support import (
    check_bytes,
    column,
    index,
    left_out,
    never_check,
    people,
    write_dataset,
    write_videos,
)

TIMES = ["start_s", "end_s"]


def test_frames_are_sorted_and_the_same_through_links(tmp_path):
    write_dataset(tmp_path / "a", people(3)[::-1])
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=os.symlink)
    (tmp_path / "c").symlink_to(tmp_path / "b")
    found, linked = index(tmp_path / "a"), index(tmp_path / "c")
    sources = ["clip_id", "path", "sha256", "span_s"]
    assert list(found.videos) == [*sources, *TIMES, "frame_rate", "box"]
    assert list(found.labels) == ["clip_id", "subject", "label"]
    assert list(found.folds) == ["fold", "clip_id", "split"]
    assert list(found.manifest()) == ["clip_id", "path", "subject", "split", "label", *TIMES]
    assert found.audit == linked.audit
    for name in ("videos", "labels", "folds"):
        assert getattr(found, name)["clip_id"].is_monotonic_increasing
        assert getattr(found, name).equals(getattr(linked, name))


def test_only_wanted_clips_are_opened_and_only_once(tmp_path):
    write_dataset(tmp_path, [*people(3), ["away.mp4", "absent", "s1"]])
    write_videos(tmp_path, ["extra.mp4", "._s1_0.mp4", "__MACOSX/s1_0.mp4", ".trash/s1_0.mp4"])
    calls = []
    found = index(
        tmp_path,
        drop_labels=["absent"],
        check=lambda paths: calls.append(paths) or check_bytes(paths),
    )
    assert calls == [[tmp_path / row[0] for row in people(3)]]
    assert left_out(found) == [("extra.mp4", "unlabelled"), ("away.mp4", "dropped")]


def test_one_bad_clip_in_thirty_passes_and_two_do_not(tmp_path):
    write_dataset(tmp_path, people(15))
    (tmp_path / "s1_0.mp4").write_bytes(b"")
    found = index(tmp_path)
    assert (len(found.videos), left_out(found)) == (29, [("s1_0.mp4", "damaged")])
    assert "s1_0.mp4: is empty" in describe_audit(found.audit, full=False)

    (tmp_path / "s2_0.mp4").unlink()
    with pytest.raises(UserError, match=r"(?s)2 of 30.*s2_0.mp4 has no video.*s1_0.mp4 is empty"):
        index(tmp_path)
    assert index(tmp_path, max_left_out=0.1).audit.clips == 28


@pytest.mark.parametrize("target", ["elsewhere", "unmounted"])
def test_a_linked_folder_below_the_root_is_an_error(tmp_path, target):
    write_dataset(tmp_path / "root", people(3))
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "root/more").symlink_to(tmp_path / target)
    with pytest.raises(UserError, match=r"root/more is a link to a folder.*cp -Rs"):
        index(tmp_path / "root", check=never_check)


def test_a_dangling_link_to_a_video_is_a_missing_clip(tmp_path):
    write_dataset(tmp_path, people(15))
    (tmp_path / "s1_0.mp4").unlink()
    (tmp_path / "s1_0.mp4").symlink_to(tmp_path / "gone.mp4")
    assert left_out(index(tmp_path)) == [("s1_0.mp4", "missing")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "does not exist.*ln -s /path/to/dataset data/raw"),
        ("dangling", "is a link to nothing.*ln -s"),
        ("flat/a.mp4", "is a file. Name the folder"),
        ("empty", "holds no video"),
        ("flat", "no label table, and fewer than two class folders"),
    ],
)
def test_roots_that_hold_no_dataset(tmp_path, name, message):
    write_videos(tmp_path, ["flat/a.mp4", "empty/dataset.zip"])
    (tmp_path / "dangling").symlink_to(tmp_path / "absent")
    with pytest.raises(UserError, match=message):
        index(tmp_path / name, check=never_check)


@pytest.mark.parametrize("top", ["", "study/videos/"])
def test_a_folder_per_split_and_class(tmp_path, top):
    paths = [
        f"{top}{split}/{name}/{split}.mp4" for split in ("Train", "val", "test") for name in "ba"
    ]
    write_videos(tmp_path, [*paths, "intro.mp4", "info.json"])
    found = index(tmp_path)
    assert (found.classes, found.ordered, found.audit.format) == (["a", "b"], False, "folders")
    assert found.audit.by_split == {"train": 2, "validation": 2, "test": 2}
    assert column(found, "split")["b_val"] == "validation"
    assert left_out(found) == [("intro.mp4", "unlabelled")]


def test_subjects_from_folders_and_a_pattern_that_misses(tmp_path):
    write_videos(tmp_path, [f"{name}/p{who}/a.mp4" for name in "xy" for who in range(3)])
    assert list(index(tmp_path, subject_pattern=r"/p(\d)/").audit.by_subject) == ["0", "1", "2"]
    with pytest.raises(UserError, match=r"finds no subject in 'x/p2/a.mp4'"):
        index(tmp_path, subject_pattern="p[01]", check=never_check)


def test_a_composed_name_finds_a_decomposed_file(tmp_path):
    write_dataset(tmp_path, [*people(3), ["é.mp4", 0, "s1"]])
    decomposed = unicodedata.normalize("NFD", "é.mp4")
    (tmp_path / "é.mp4").rename(tmp_path / decomposed)
    assert column(index(tmp_path), "path")["é"] == decomposed


def test_ids_take_folders_only_where_stems_collide():
    ids = clip_ids(["x/a/1.mp4", "x/b/1.mp4", "x/a/2.mp4", "3.avi", "3.mp4"])
    assert list(ids.values()) == ["a_1", "b_1", "2", "3_avi", "3_mp4"]


@given(st.sets(st.lists(st.sampled_from(["a", "b", "a_b", "a_mp4"]), min_size=1).map("/".join)))
def test_ids_are_unique_and_never_paths(stems):
    ids = clip_ids([stem + suffix for stem in stems for suffix in (".mp4", ".avi")])
    assert len(set(ids.values())) == 2 * len(stems)
    assert "/" not in "".join(ids.values())


def test_names_in_the_audit_stay_plain_text(tmp_path):
    write_dataset(tmp_path, people(3))
    write_videos(tmp_path, ["[red]\x1b[2J.mp4"])
    assert "[red]\\x1b[2J.mp4: has no label" in describe_audit(index(tmp_path).audit, full=True)


@pytest.mark.parametrize(
    ("record", "values", "message"),
    [
        (DatasetSettings, {"subject_pattern": "("}, "not a regular expression"),
        (DatasetSettings, {"subject_pattern": "(a)(b)"}, "one group"),
        (DatasetSettings, {"format": "folders", "label_files": "a.csv"}, "do not apply"),
        (DatasetSettings, {"columns": {"file": 0}}, "columns.file"),
        (DatasetSettings, {"max_left_out": 5}, "max_left_out"),
        (SplitSettings, {"folds": 2}, "at least 3"),
        (SplitSettings, {"validation": 0.5, "test": 0.5}, "below 1"),
    ],
)
def test_impossible_settings(record, values, message):
    with pytest.raises(ValidationError, match=message):
        record(**values)


def test_folders_of_people_are_not_taken_for_classes(tmp_path):
    write_videos(tmp_path, [f"p{n}/{label}/{n}{label}.mp4" for n in range(5) for label in "ab"])
    with pytest.raises(UserError, match="either level could be the classes"):
        index(tmp_path, check=never_check)
    (tmp_path / "labels.txt").touch()
    with pytest.raises(UserError, match=r"labels\.txt may hold labels"):
        index(tmp_path, check=never_check)
    assert len(index(tmp_path, format="folders").classes) == 5


def test_continuous_scores_are_not_taken_for_classes(tmp_path):
    write_dataset(tmp_path, [[file, n / 31, who] for n, (file, _, who) in enumerate(people(15))])
    with pytest.raises(UserError, match="30 different labels"):
        index(tmp_path, check=never_check)
