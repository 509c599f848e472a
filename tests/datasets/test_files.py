"""Which of a folder's files are read, and what the audit says about the others."""

import os
import sys

import pytest

from engagement.datasets.audit import Audit, describe_audit
from engagement.datasets.checks import check_videos
from engagement.runtime.errors import UserError
from tests.datasets.support import (
    index,
    left_out,
    never_check,
    people,
    write_dataset,
    write_table,
    write_videos,
)
from tests.videos import write_numbered_video

LATIN_1 = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else ""
needs_any_name = pytest.mark.skipif(not LATIN_1, reason="this system allows only Unicode names")


def test_a_video_s_note_reaches_the_audit(tmp_path):
    fragmented = {"options": {"g": "4"}, "container_options": {"movflags": "frag_keyframe"}}
    for number, (name, _, _) in enumerate(people(3)):
        write_numbered_video(tmp_path / name, first=number, **fragmented)
    write_table(tmp_path / "labels.csv", [["file", "label", "subject"], *people(3)])
    crashed = tmp_path / "s1_0.mp4"
    crashed.write_bytes(crashed.read_bytes().rpartition(b"mdat")[0])
    audit = index(tmp_path, check=lambda paths: check_videos(paths, tmp_path / ".checks")).audit
    assert audit.clips == 6
    assert [note.split(",")[0] for note in audit.notes if ".mp4" in note] == ["s1_0.mp4 breaks off"]


def test_camcorder_files_are_read(tmp_path):
    mpeg2 = {"codec": "mpeg2video", "options": {"flags": "+ildct+ilme"}}
    formats = {"MOD": "vob", "VOB": "dvd", "VRO": "vob", "TOD": "mpegts", "M2T": "mpegts"}
    settings = {suffix: {"container_format": name, **mpeg2} for suffix, name in formats.items()}
    settings["DV"] = {"container_format": "dv", "codec": "dvvideo"}
    for n, (suffix, own) in enumerate(settings.items()):
        path = tmp_path / "ab"[n % 2] / f"{n}.{suffix}"
        write_numbered_video(path, 6, first=n, width=720, height=576, fps=25, **own)
    found = index(tmp_path, check=check_videos)
    assert found.videos["span_s"].tolist() == pytest.approx([0.2] * 6)
    assert not any("breaks off" in note for note in found.audit.notes)


def test_skipped_files_are_counted_by_suffix(tmp_path):
    write_dataset(tmp_path, people(3))
    strays = ["a.RM", "b/c.rm", "1.jpg", "2.JPG", "README", "ages.csv", "notes.txt", ".DS_Store"]
    write_videos(tmp_path, strays)
    note = "Skipped files: 1 .csv, 2 .jpg, 2 .rm, 1 .txt, 1 with no suffix."
    assert note in index(tmp_path).audit.notes


def test_a_folder_without_videos_says_what_it_holds(tmp_path):
    write_videos(tmp_path, ["a.rm", "b.zip"])
    with pytest.raises(UserError, match=r"(?s)holds no video.*1 \.rm, 1 \.zip"):
        index(tmp_path, check=never_check)


@needs_any_name
def test_names_that_are_not_utf_8_are_left_out_and_named(tmp_path):
    write_dataset(tmp_path, people(3))
    (tmp_path / LATIN_1).mkdir()
    for name in (f"{LATIN_1}.mp4", f"{LATIN_1}/a.mp4", f"a.{LATIN_1}"):
        (tmp_path / name).touch()
    found = index(tmp_path)
    assert found.audit.clips == 6
    assert left_out(found) == [(r"caf\xe9.mp4", "misnamed"), (r"caf\xe9/a.mp4", "misnamed")]
    assert Audit.model_validate_json(found.audit.model_dump_json()) == found.audit
    assert b"not UTF-8; rename it" in describe_audit(found.audit, full=False).encode()


@needs_any_name
def test_a_misnamed_video_is_named_when_its_row_stops_the_run(tmp_path):
    write_dataset(tmp_path, [*people(3), ["café.mp4", 0, "s1"]])
    (tmp_path / "café.mp4").rename(tmp_path / f"{LATIN_1}.mp4")
    with pytest.raises(UserError, match=r"not UTF-8, so rename them: caf\\xe9\.mp4"):
        index(tmp_path, check=never_check)


@pytest.mark.parametrize("folders", [["", ""], ["a/", "b/"]])
@pytest.mark.parametrize("settings", [{}, {"format": "table"}])
def test_labels_in_a_text_file_are_mentioned_with_the_remedy(tmp_path, folders, settings):
    write_videos(tmp_path, [f"{folders[n % 2]}{n}.mp4" for n in range(6)])
    (tmp_path / "labels.txt").write_text("file\tlabel\n0.mp4\t1\n", encoding="utf-16")
    with pytest.raises(UserError, match=r'labels\.txt may hold labels.*"CSV UTF-8"'):
        index(tmp_path, check=never_check, **settings)


def test_a_text_file_is_mentioned_unless_it_is_the_one_that_is_read(tmp_path):
    write_dataset(tmp_path, people(3))
    (tmp_path / "labels.txt").write_bytes((tmp_path / "labels.csv").read_bytes())
    assert "labels.txt may hold labels" in index(tmp_path).audit.notes[-1]
    notes = index(tmp_path, label_files="labels.txt").audit.notes
    assert notes[-1] == "Skipped files: 1 .csv."
