"""Datasets of stills, of folders of frames and of face tables."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from engagement.datasets.checks import check_videos
from engagement.datasets.clip import Clip, open_footage
from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.pipeline.project.scaffold import init
from engagement.pipeline.stage import copies_file
from engagement.pipeline.stages import dataset, streams
from engagement.pipeline.stages.people import people as find_people
from engagement.recordings.extraction import read_streams
from engagement.runtime.errors import UserError
from engagement.runtime.files import stamp_files, write_json
from engagement.streams.reading import StoredFeatures
from engagement.streams.stream import Stream
from tests.datasets.support import column, index, left_out, people, write_table
from tests.projects import Project
from tests.videos import numbered_frame, write_numbered_video

HEADER = ["file", "label", "subject"]
TABLE = {"frames": 4, "crop": "none", "encoder": {"name": "table", "measures": ["AU01_r"]}}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_picture(path, number):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(numbered_frame(number)).save(path)


def write_openface(path, frames=20, fps=10, failed=(), first=0):
    rows = [[n + 1, n / fps, 0.9, int(n not in failed), first + n] for n in range(frames)]
    write_table(path, [["frame", " timestamp", " confidence", " success", " AU01_r"], *rows])


def test_stills_in_class_folders(tmp_path):
    for n in range(30):
        write_picture(tmp_path / f"{n % 2}/img{n // 2}_{n}.jpg", n)
    (tmp_path / "0/img0_0.jpg").write_bytes(b"no picture")
    found = index(tmp_path, check=check_videos, subject_pattern=r"img(\d+)_")
    assert (found.audit.clips, set(found.videos.span_s)) == (29, {0})
    assert left_out(found) == [("0/img0_0.jpg", "damaged")]


def test_folders_of_frames(tmp_path):
    for n, (name, label, _) in enumerate(people(3)):
        for frame in range(3):
            write_picture(tmp_path / f"{label}/{name[:-4]}/{frame}.png", 3 * n + frame)
    with pytest.raises(UserError, match=r"Set dataset\.clips to stills or to frames"):
        index(tmp_path, check=check_videos)
    by_folder = index(tmp_path, check=check_videos, clips="frames", frame_rate=2)
    assert set(by_folder.videos.span_s) == {1}
    write_table(tmp_path / "labels.csv", [HEADER, *people(3)])
    found = index(tmp_path, check=check_videos)
    assert column(found, "path") == column(by_folder, "path")
    assert any("30 a second is assumed" in note for note in found.audit.notes)
    clip = Clip.of(tmp_path / "0/s1_0")
    write_picture(tmp_path / "0/s1_0/1.png", 99)
    with pytest.raises(UserError, match="has changed since it was listed"):
        clip.check_unchanged()


def test_dvc_is_never_blind_to_a_dataset_of_pictures(tmp_path, monkeypatch):
    for n, (name, label, _) in enumerate(people(3)):
        write_picture(tmp_path / f"stills/{label}/{name[:-4]}.JPG", n)
    init("project")
    monkeypatch.chdir("project")
    Path("data").mkdir()
    Path("data/raw").symlink_to(tmp_path / "stills")
    Project(".").set_params({"dataset.root": "data/raw"})
    with pytest.raises(UserError, match=r"\.dvcignore has the line \*\.\[jJ\].*Delete"):
        dataset.index(Params())
    init(".", dataset=tmp_path / "stills")
    init(".", upgrade=True)
    dataset.index(Params())
    assert paths.RATINGS.read_text() == "clip_id,rater,label\n"
    assert len(stamp_files(Path("data/raw"), jpegs=True)) == 6


@pytest.mark.parametrize(("frames", "fps", "values"), [(20, 10, [10, 13]), (40, 20, [20, 26])])
def test_a_table_is_matched_by_time_and_masked_where_it_failed(tmp_path, frames, fps, values):
    video = write_numbered_video(tmp_path / "a.mp4", 20, fps=10)
    write_openface(tmp_path / "a.csv", frames, fps, failed=range(frames * 3 // 4, frames))
    stream = Stream(**TABLE)
    assert stream.encoder.columns == ["found", "AU01_r"]
    np.testing.assert_equal(
        stream.read(open_footage(video, (1, 2)))[2],
        [[1, values[0]], [1, values[1]], [0, np.nan], [0, np.nan]],
    )
    alone = read_streams(Clip.of(tmp_path / "a.csv").open(), {"a": stream})["a"]
    assert list(alone[:, 0]) == [1, 1, 1, 0]
    write_openface(tmp_path / "a.csv", 100)
    with pytest.raises(UserError, match="describes another recording"):
        stream.read(open_footage(video))


@pytest.mark.parametrize("has_videos", [True, False])
def test_an_edit_recomputes_only_its_own_clips(tmp_path, capsys, has_videos):
    root = tmp_path / "study"
    for n, name in enumerate("abc"):
        write_openface(root / f"openface/{name}.csv", first=100 * n)
        if has_videos:
            write_numbered_video(root / f"{name}.mp4", 20, first=n, fps=10)
    rows = [[f"{name}.mp4", n, n + 1, n] for name in "abc" for n in range(2)]
    write_table(root / "labels.csv", [["file", "start", "end", "label"], *rows])
    init(".", dataset=root)
    Project(".").set_params({"streams": {"table": TABLE}, "dataset.continuous": True})
    write_json(copies_file("table"), False)

    def computed():
        dataset.index(params := Params())
        find_people(params)
        streams.augment(params)
        for stage in (streams.sample, streams.faces, streams.features):
            stage(params, "table")
        lines = [line.split() for line in capsys.readouterr().out.splitlines()]
        counts = [line for line in lines if "computed," in line]
        return [int(line[1]) for line in counts if not line[0].startswith(("faces", "people"))]

    assert computed() == [3, 6, 6]
    assert list(StoredFeatures(paths.FEATURES / "table")["b@00001000-00002000"][:, 1]) == [
        *(110, 113, 116, 119)
    ]
    write_openface(root / "openface/b.csv", first=500)
    assert computed() == ([0, 0, 2] if has_videos else [1, 2, 2])
    Project(root).edit("labels.csv", "a.mp4,1,2", "a.mp4,1.5,2")
    assert computed() == [0, 1, 1]
