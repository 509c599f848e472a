"""Which of a folder's files are read, and what the audit says about the others."""

import pytest

from engagement.datasets.checks import check_videos
from tests.datasets.support import index, people, write_table
from tests.videos import write_numbered_video


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path_factory.mktemp("cache")))


def test_a_video_s_note_reaches_the_audit(tmp_path, own_cache):
    fragmented = {"options": {"g": "4"}, "container_options": {"movflags": "frag_keyframe"}}
    for number, (name, _, _) in enumerate(people(3)):
        write_numbered_video(tmp_path / name, first=number, **fragmented)
    write_table(tmp_path / "labels.csv", [["file", "label", "subject"], *people(3)])
    crashed = tmp_path / "s1_0.mp4"
    crashed.write_bytes(crashed.read_bytes().rpartition(b"mdat")[0])
    audit = index(tmp_path, check=lambda paths: check_videos(paths, tmp_path / ".checks")).audit
    assert audit.clips == 6
    assert [note.split(",")[0] for note in audit.notes if ".mp4" in note] == ["s1_0.mp4 breaks off"]
