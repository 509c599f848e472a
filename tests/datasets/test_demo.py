import csv
import subprocess
import sys
from collections import Counter

import av
import cv2
import numpy as np
import pytest

from engagement.datasets.demo import render_demo
from engagement.datasets.settings import DemoSettings
from engagement.video.decoding.frames import VideoFacts, verify
from engagement.video.sampling import sample_frames


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    render_demo(folder, DemoSettings())
    return folder


def labels(demo, split):
    with (demo / "Labels" / f"{split}Labels.csv").open() as file:
        return list(csv.DictReader(file))


def clips(demo):
    return {path.name: path for path in demo.glob("DataSet/*/*/*/*")}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    ("split", "counts"),
    [("Train", [1, 2, 12, 11]), ("Validation", [1, 2, 3, 2]), ("Test", [1, 1, 3, 3])],
)
def test_each_split_has_daisees_layout_and_every_level(demo, split, counts):
    rows = labels(demo, split)
    assert list(rows[0]) == ["ClipID", "Boredom", "Engagement", "Confusion", "Frustration "]
    assert Counter(int(row["Engagement"]) for row in rows) == dict(enumerate(counts))
    for target in list(rows[0])[1:]:
        assert {row[target] for row in rows} == set("0123")
    for name in (row["ClipID"] for row in rows):
        assert (demo / "DataSet" / split / name[:6] / name[:-4] / name).is_file()
    assert len({row["ClipID"][:6] for row in rows}) >= 2


def test_clips_are_healthy_distinct_and_of_both_formats(demo):
    paths = clips(demo).values()
    assert len({path.read_bytes() for path in paths}) == len(labels(demo, "All")) == 42
    assert {verify(path) for path in paths} == {VideoFacts(30, 29 / 15, 320, 240)}
    formats = set()
    for path in paths:
        with av.open(path) as container:
            formats.add((path.suffix, container.streams.video[0].name))
    assert formats == {(".avi", "mpeg4"), (".mp4", "h264")}
    assert "portrait" in (demo / "SYNTHETIC.txt").read_text()


def test_haar_finds_the_face_and_it_grows_with_the_level(demo):
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
    rows, paths = labels(demo, "All"), clips(demo)
    widths = [[], [], [], []]
    for row in rows:
        grey = cv2.cvtColor(sample_frames(paths[row["ClipID"]], 1)[0], cv2.COLOR_RGB2GRAY)
        for box in cascade.detectMultiScale(grey, 1.1, 5, minSize=(50, 50))[:1]:
            widths[int(row["Engagement"])].append(box[2])
    assert sum(map(len, widths)) >= 0.9 * len(rows)
    assert (np.diff([np.mean(level) for level in widths]) > 0).all()


def test_the_bytes_depend_on_the_seed_alone(demo, tmp_path):
    render_demo(tmp_path / "same", DemoSettings())
    render_demo(tmp_path / "other", DemoSettings(seed=1))
    assert contents(tmp_path / "same") == contents(demo)
    assert contents(tmp_path / "other") != contents(demo)


def test_the_settings_import_without_the_renderer():
    code = "import sys, engagement.datasets.settings; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"av", "cv2", "matplotlib"} & set(modules)
