"""The behaviour encoder: its columns, its gaps, its copies, and what it must not reveal."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engagement.faces.landmarks import columns
from engagement.faces.landmarks.meter import NO_FACE
from engagement.runtime.errors import UserError
from engagement.streams.effects import Recipe
from engagement.streams.encoders.behaviour import COLUMNS, with_changes
from engagement.streams.stream import Stream
from engagement.video.footage import Footage
from tests.faces.scenes import Head, film
from tests.videos import write_video

HEAD = Head(150, 130, 110)
RATES = [name for name in COLUMNS if name.endswith("_per_s")]


@pytest.fixture(scope="module")
def stream(task_file):
    folder = task_file.parent
    return Stream(frames=8, crop="mtcnn", detector={}, encoder="behaviour").with_weights(
        Path(folder)
    )


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    frames = film(lambda frame: [HEAD] * (frame < 6), count=8)
    return Footage(write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", frames, fps=4))


def named(values):
    return pd.DataFrame(values.astype(float), columns=COLUMNS)


def encoded(stream, footage, kind=None, **values):
    times_s = stream.sample(footage)
    recipe = kind and Recipe(kind=kind, seed=0, values=values)
    return named(stream.encode(footage, times_s, stream.follow(footage, times_s), recipe))


def test_columns_are_named_and_frames_without_a_face_are_marked(stream, footage):
    table = encoded(stream, footage)
    assert stream.encoder.columns == list(dict.fromkeys(table))
    assert table.pop("found").tolist() == [1] * 6 + [0] * 2
    assert table[:6].notna().all(axis=None)
    assert table[6:].isna().all(axis=None)


def test_a_stream_without_a_crop_is_told_to_add_one(stream, footage):
    with pytest.raises(UserError, match="crop: mtcnn"):
        stream.encode(footage, stream.sample(footage), None)


def test_a_shifted_copy_changes_the_position_and_not_the_expression(stream, footage):
    copy = encoded(stream, footage, "translate", right=0.3, down=0.1)
    change = (copy - encoded(stream, footage)).mean()
    assert change[["found", *columns.POSITION]].tolist() == pytest.approx(
        [0, 0.3, -0.1, 0], abs=0.02
    )
    assert change[list(columns.BLENDSHAPES)].abs().mean() < 0.02


def test_a_flipped_copy_mirrors_a_real_turn(stream, real_videos):
    footage = Footage(real_videos / "groups/intel_one_turning.mp4")
    original, copy = encoded(stream, footage), encoded(stream, footage, "flip")
    assert np.ptp(original.yaw_deg) > 60
    assert copy.yaw_deg.tolist() == pytest.approx(list(-original.yaw_deg), abs=8)
    assert copy.roll_deg.tolist() == pytest.approx(list(-original.roll_deg), abs=4)
    assert copy.pitch_deg.tolist() == pytest.approx(list(original.pitch_deg), abs=6)


def test_a_flipped_copy_mirrors_the_place(stream, footage):
    original, copy = encoded(stream, footage).mean(), encoded(stream, footage, "flip").mean()
    assert copy.position_x == pytest.approx(-original.position_x, abs=0.01)
    assert original.position_x < -0.1
    assert copy.found == original.found


def mean_rates(seconds, frames, signal, name):
    """The mean rates of 200 clips, each of which starts at another moment of the signal."""
    random, times_s, means = np.random.default_rng(0), np.linspace(0, seconds, frames), []
    for start_s in random.uniform(0, 100, 200):
        measured = np.ones((frames, len(columns.COLUMNS)), np.float32)
        measured[:, columns.COLUMNS.index(name)] = signal(start_s + times_s, random)
        means.append(with_changes(measured, times_s).mean(axis=0))
    return named(np.array(means))[RATES].mean()


@pytest.mark.parametrize("frames", [16, 24, 60])
@pytest.mark.parametrize(
    ("name", "rate", "signal"),
    [
        ("yaw_deg", "yaw_deg_per_s", lambda t, _: 30 * np.sin(2 * t)),
        ("yaw_deg", "yaw_deg_per_s", lambda t, random: random.normal(size=len(t))),
        ("eye_closure", "blinks_per_s", lambda t, _: t % 1.37 < 0.1),
        ("eye_closure", "blinks_per_s", lambda t, _: t % 1.37 < 0.3),
    ],
    ids=["turning", "noise", "quick blinks", "slow blinks"],
)
def test_rates_do_not_reveal_the_length(frames, name, rate, signal):
    short, long = (mean_rates(seconds, frames, signal, name)[rate] for seconds in (3, 8))
    assert short == pytest.approx(long, rel=0.1)
    assert short > 0


def test_blinks_of_the_usual_length_give_their_true_rate():
    rates = mean_rates(10, 60, lambda t, _: t % 3.3 < 0.2, "eye_closure")
    assert rates.blinks_per_s == pytest.approx(1 / 3.3, rel=0.05)


def test_a_repeated_frame_and_a_gap_leave_the_rates_alone():
    times_s = np.array([0, 0.5, 0.5, 1, 1.5, 2])
    measured = np.zeros((6, len(columns.COLUMNS)), np.float32)
    measured[:, 0], measured[:, columns.COLUMNS.index("yaw_deg")] = 1, 12 * times_s
    measured[3] = NO_FACE
    table = named(with_changes(measured, times_s)).drop(3)
    assert table.yaw_deg_per_s.tolist() == pytest.approx([12] * 5)
    assert table.looking_away.tolist() == [0, 0, 0, 0, 1]


def test_one_frame_has_no_rates():
    table = named(with_changes(np.ones((1, len(columns.COLUMNS))), np.zeros(1)))
    assert list(table.columns[table.isna().any()]) == RATES


@pytest.mark.parametrize("seconds", [0.3, 0.7, 2, 30])
def test_a_steady_turn_gives_its_speed_at_any_length(seconds):
    rates = mean_rates(seconds, 9, lambda t, _: 3 * t, "yaw_deg")
    assert rates.yaw_deg_per_s == pytest.approx(3, rel=0.001)
