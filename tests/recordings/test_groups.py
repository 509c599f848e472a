"""`predict` on recordings of several people."""

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import engagement
from engagement.recordings.batch import predict_to_file
from engagement.recordings.predictor import BOX
from engagement.recordings.summaries import summarise
from engagement.recordings.timelines import save_timeline
from engagement.video import footage
from tests.faces.scenes import Head, draw, film, gallery
from tests.videos import write_video

pytestmark = pytest.mark.filterwarnings("ignore:.*synthetic demo")
P = [f"p_{level}" for level in range(4)]
LOSSLESS = {"qp": "0", "preset": "ultrafast"}
ANN = Head(240, 135, 110)


@pytest.fixture
def predictor(built, monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(built / "data/cache"))
    return engagement.Predictor(built / "models/pooled")


@pytest.fixture(scope="module")
def call(built, tmp_path_factory):
    """Three people and a profile picture, in four tiles; and each person's tile alone."""
    folder, rows = tmp_path_factory.mktemp("call"), built.rows("Test") + built.rows("Validation")
    tiles = [list(engagement.sample_frames(built.video(rows[n][0]), 20)) for n in (1, 6, 11, 14)]
    tiles = [frames + frames[::-1] for frames in tiles[:3]] + [tiles[3][:1] * 40]
    alone = [
        write_video(folder / f"{number}.mp4", frames, fps=10, options=LOSSLESS)
        for number, frames in enumerate(tiles[:3])
    ]
    frames = (gallery(pictures, 2, 6)[0] for pictures in zip(*tiles, strict=True))
    return write_video(folder / "call.mp4", frames, fps=10, options=LOSSLESS), alone


def test_each_person_gets_the_answers_of_their_tile_alone(predictor, call, monkeypatch):
    video, alone = call
    expected = list(map(predictor.predict, alone))
    decodes, read_frames = [], footage.read_frames
    monkeypatch.setattr(
        footage, "read_frames", lambda *a, **k: decodes.append(1) or read_frames(*a, **k)
    )
    *people, (_, picture) = predictor.predict(video).groupby("person")
    assert len(decodes) == 1
    for (number, found), own in zip(people, expected, strict=True):
        assert set(found.status) == {"ok"}
        np.testing.assert_allclose(found[P], own[P], atol=0.02)
        corner = np.array([326 * (number == 2), 246 * (number == 3)] * 2) + 6
        np.testing.assert_allclose(
            found[BOX].astype(float), own[BOX].astype(float) + corner, atol=6
        )
    assert set(picture.status) == {"still"}
    assert picture[["label", *P]].isna().all(axis=None)


def test_a_window_with_a_cut_shows_each_speaker_nothing_of_the_other(predictor, tmp_path):
    def predict(first):
        frames = film(lambda i: [first if i < 8 else ANN], count=20)
        video = write_video(tmp_path / "cut.mp4", frames, fps=10, options=LOSSLESS)
        return predictor.predict(video)

    stranger = ANN._replace(stranger=True)
    one, other = predict(stranger), predict(stranger._replace(x=150, side=80))
    assert one.person.tolist() == [1, 2]
    assert one.face_rate.tolist() == pytest.approx([0.4, 0.6], abs=0.13)
    assert abs(one[P].iloc[0] - other[P].iloc[0]).max() > 0.01
    np.testing.assert_allclose(one[P].iloc[1], other[P].iloc[1], atol=0.01)


def test_a_frozen_camera_and_a_turned_video_get_no_label(predictor, tmp_path):
    live = film(lambda _: [ANN], count=20)
    video = write_video(tmp_path / "frozen.mp4", live + live[-1:] * 20 + [draw()] * 38, fps=10)
    assert predictor.predict(video).status.tolist() == ["ok", "still", "still", "no_face"]
    video = write_video(tmp_path / "turned.mp4", map(np.rot90, live), fps=10)
    with pytest.warns(UserWarning, match="Rotate the video 90 degrees clockwise"):
        assert predictor.predict(video).status.tolist() == ["no_face"]


def test_the_timeline_the_summary_and_the_annotated_copy(predictor, call, tmp_path):
    extras = {"plots": tmp_path, "annotate": tmp_path, "summary": tmp_path / "people.csv"}
    assert not predict_to_file({"m": predictor}, [call[0]], tmp_path / "out.csv", **extras)
    windows, summary = (pd.read_csv(tmp_path / name) for name in ("out.csv", "people.csv"))
    assert summary.person.tolist() == ["1", "2", "3", "4", "class"]
    assert summary.present.tolist() == [1, 1, 1, 0, 3]
    np.testing.assert_allclose(summary[P].iloc[-1], windows[P].mean(), atol=1e-3)
    assert Image.open(tmp_path / "call.png").width == 1200
    with av.open(tmp_path / "call-annotated.mp4") as copy:
        frames = [frame.to_ndarray(format="rgb24") for frame in copy.decode(video=0)]
    originals = engagement.sample_frames(call[0], 40)
    assert len(frames) == len(originals)
    changed = np.abs(frames[5].astype(int) - originals[5]).max(axis=2) > 60
    assert 0.003 < changed.mean() < 0.05
    assert {"*.png", "*-annotated*.mp4"} & set((tmp_path / ".gitignore").read_text().split())


def test_a_long_recording_of_many_people_is_drawn(predictor, tmp_path):
    rng, starts_s = np.random.default_rng(0), np.arange(360) * 10.0
    windows = pd.concat(
        pd.DataFrame(rng.dirichlet([1] * 4, 360), columns=P).assign(
            start_s=starts_s, end_s=starts_s + 10, person=person, status="ok", face_rate=1.0
        )[person * 20 :]
        for person in range(1, 6)
    )
    assert summarise(windows, predictor.model).from_s.tolist() == [200, 400, 600, 800, 1000, 200]
    save_timeline(tmp_path / "hour.png", tmp_path / "$hour$.mp4", windows, predictor.model, {})
    assert Image.open(tmp_path / "hour.png").height > 600
