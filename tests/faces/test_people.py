"""Who is in a recording: numbers, pictures, tiles and the choice of one person."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engagement.faces.boxes import centres, holds
from engagement.faces.follow import follow_face
from engagement.faces.people import heads
from engagement.faces.people.census import Census
from engagement.faces.people.heads import confirm, survey
from engagement.faces.people.tiles import find_tiles
from engagement.faces.person import Person, State
from engagement.recordings.attendance import Attendance
from engagement.streams.people import Choice, choose_person
from engagement.video.footage import Footage
from tests.faces.scenes import HEIGHT, WIDTH, Head, draw, film, gallery, sensor_noise
from tests.videos import write_video

ANN, BEA = Head(130, 135, 100), Head(360, 140, 90, stranger=True)


def take(frames, stretch=8):
    """Each key's states as text, from frames that are 0.2 s apart, and the census."""
    census, rows = Census(), {}
    for start in range(0, len(frames) - 1, stretch):
        own = frames[start : start + stretch + 1]
        for key, person in census.take(own, (start + np.arange(len(own))) / 5).items():
            states = "".join(".#f.?"[state] for state in person.states)
            rows[key] = rows.get(key, "").ljust(start, ".")[:start] + states
    return [row.ljust(len(frames), ".") for row in rows.values()], census


def turned(frames, degrees):
    move = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, 1)
    return [
        cv2.warpAffine(f, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE) for f in frames
    ]


def test_someone_who_leaves_for_several_stretches_keeps_their_number():
    rows, _ = take(film(lambda i: [BEA] + [ANN] * (not 4 <= i < 19), count=25))
    assert sorted(rows) == ["#" * 25, "####" + "." * 15 + "#" * 6]


@pytest.mark.parametrize("cut", [5, 8, 9])
def test_a_speaker_view_gives_each_speaker_one_number(cut):
    other = ANN._replace(stranger=True)
    rows, _ = take(film(lambda i: [other if cut <= i < 14 else ANN], count=20))
    assert rows == ["#" * cut + "." * (14 - cut) + "#" * 6, "." * cut + "#" * (14 - cut) + "." * 6]


def test_a_change_in_the_colour_of_the_light_is_no_cut():
    frames = film(lambda _: [ANN], count=10)
    frames[5:] = [(frame * [1, 0.8, 0.65]).astype(np.uint8) for frame in frames[5:]]
    assert take(frames)[0] == ["#" * 10]


def test_keyframes_do_not_bring_a_picture_to_life(tmp_path):
    frames = film(lambda _: [ANN], count=30)
    for frame in frames:
        frame[:, 240:] = draw(BEA)[:, 240:]
    video = write_video(tmp_path / "v.mp4", frames, fps=5, options={"g": "4", "crf": "26"})
    attendance = Attendance.of(Footage(video))
    assert (len(attendance.living), len(attendance.numbers())) == (1, 2)


def test_people_who_swap_tiles_are_never_mixed():
    swapped = [ANN._replace(x=BEA.x), BEA._replace(x=ANN.x)]
    rows, _ = take(film(lambda i: [ANN, BEA] if i < 6 else swapped, count=12))
    assert sorted(rows) == ["######......"] * 2 + ["......######"] * 2


@pytest.mark.parametrize("degrees", [-50, 30])
def test_a_tilted_head_is_present_though_haar_misses_it(haar, degrees):
    head = Head(240, 135, 100)
    track = follow_face(turned(film(lambda _: [head], count=4), degrees), haar)
    assert track.found.all()
    assert all(map(head.is_in, track.boxes))


def test_a_face_that_is_covered_for_a_while_is_present():
    frames = film(lambda _: [ANN], count=9)
    for frame in frames[3:6]:
        frame[105:175, 95:165] = cv2.blur(frame[105:175, 95:165], (41, 41))
    assert not any(confirm(frames[4], rough) for rough in survey(frames[4]))
    assert take(frames)[0] == ["#" * 9]


def test_a_head_that_fades_into_the_wall_is_not_held_for_ever(monkeypatch):
    monkeypatch.setattr(heads, "MAX_DOUBTFUL_LOOKS", 5)
    faces, walls = (film(lambda _, cast=cast: cast, count=30) for cast in ([ANN], []))
    shares = np.linspace(2, -1, 30).clip(0, 1)
    frames = list(map(cv2.addWeighted, faces, shares, walls, 1 - shares, [0] * 30, strict=True))
    assert take(frames, stretch=2)[0][0].endswith("." * 5)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_video_has_nobody_and_says_how_to_turn_it(haar, quarters):
    frames = [np.ascontiguousarray(np.rot90(f, quarters)) for f in film(lambda _: [ANN], count=3)]
    rows, census = take(frames)
    assert (rows, census.turn_deg) == (["..."], 90 * quarters)
    assert not follow_face(frames, haar).found.any()


def test_a_dim_face_beside_a_white_caption(detector):
    frames = [frame // 10 for frame in film(lambda _: [ANN], count=4)]
    for frame in frames:
        cv2.putText(frame, "Ann", (5, 262), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)
    assert all(map(ANN.is_in, follow_face(frames, detector).boxes))


def test_a_poster_is_no_person_however_the_camera_shakes():
    rng, frames = np.random.default_rng(0), []
    for frame in film(lambda _: [ANN], poster=BEA._replace(side=130), count=12):
        move = cv2.getRotationMatrix2D((240, 135), rng.normal(0, 0.4), 1)
        move[:, 2] += rng.normal(0, 2, 2)
        frames.append(cv2.warpAffine(frame, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE))
    people = (census := Census()).take(frames, np.arange(12) / 5)
    assert len(people) == 2
    assert census.living(people) == [census.choose(people)]
    assert ANN.is_in(people[census.choose(people)].usual_box)


def test_a_frozen_camera_is_told_from_someone_who_only_blinks():
    live, resting = film(lambda _: [ANN], count=9), draw(ANN)
    assert take(live + live[-1:] * 8)[0] == ["#" * 8 + "f" * 9]
    blinking = resting.copy()
    blinking[116:126, 100:160] = resting[138, 110]
    frames = [blinking if i % 8 == 4 else resting for i in range(17)]
    rows, census = take(frames)
    assert (rows, census.is_alive(0)) == (["#" * 17], True)
    noisy = [cv2.add(resting, sensor_noise(i), dtype=cv2.CV_8U) for i in range(9)]
    assert not take(noisy)[1].is_alive(0)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(2, 4), st.integers(1, 3), st.sampled_from([0, 2, 9]), st.integers(0, 99))
def test_tiles_are_found(columns, rows, gutter_px, seed):
    rng = np.random.default_rng(seed)
    tile = draw(Head(240, 135, 100))
    pictures = [(tile * rng.uniform(0.6, 1, 3)).astype(np.uint8) for _ in range(columns * rows)]
    frame, tiles = gallery(pictures, columns, gutter_px)
    faces = np.tile(centres(tiles), 2) + np.array([-40, -50, 40, 50])
    np.testing.assert_allclose(find_tiles(frame, faces), tiles, atol=2)


def test_a_box_says_who_is_meant_and_the_choice_survives_the_store(tmp_path):
    footage = Footage(write_video(tmp_path / "two.mp4", film(lambda _: [ANN, BEA], count=6), fps=5))
    largest, meant, empty = (
        Choice.from_arrays(choose_person(footage, box and np.array(box)).to_arrays())
        for box in (None, [240, 0, 480, 270], [215, 0, 275, 60])
    )
    assert (largest.people, meant.people, len(largest.person.times_s)) == (2, 1, 6)
    assert ANN.is_in(largest.person.usual_box)
    assert BEA.is_in(meant.person.usual_box)
    assert holds(meant.person.scene, np.array([ANN[:2], BEA[:2]])).tolist() == [False, True]
    assert not empty.person.guide(np.linspace(0, 1, 9)).possible.any()


def test_frames_between_two_looks_are_hidden_if_either_saw_someone_else():
    states = np.array([State.ABSENT, State.PRESENT, State.PRESENT, State.REPLACED], np.uint8)
    person = Person(np.arange(4.0), states, np.zeros((4, 4)), np.zeros(4, int))
    guide = person.guide(times_s := np.arange(7) / 2)
    assert guide.present.tolist() == [0, 0, 1, 1, 1, 0, 0]
    assert guide.possible.tolist() == [0, 1, 1, 1, 1, 0, 0]
    assert person.hidden(times_s).tolist() == [0, 0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "people", "pictures"),
    [
        ("groups/intel_classroom_four.mp4", 4, 0),
        ("groups/intel_two_tilting.mp4", 2, 0),
        ("groups/intel_one_turning.mp4", 1, 0),
        ("hard/dim_with_label.mp4", 1, 0),
        ("hard/masked.mp4", 1, 0),
        ("hard/tilted.mp4", 1, 0),
        ("hard/poster_shake.mp4", 1, 1),
        ("hard/slide_photo.mp4", 1, 1),
    ],
)
def test_real_people_are_present_throughout(real_videos, name, people, pictures):
    attendance = Attendance.of(Footage(real_videos / name))
    assert (len(attendance.living), len(attendance.numbers())) == (people, people + pictures)
    for key in attendance.living:
        assert (attendance.person(key).states == State.PRESENT).all()


@pytest.mark.parametrize(("name", "x"), [("slide_photo", 578), ("poster_shake", 166)])
def test_the_real_person_is_chosen_over_a_larger_picture(real_videos, name, x):
    choice = choose_person(Footage(real_videos / f"hard/{name}.mp4"))
    assert centres(choice.person.usual_box)[0] == pytest.approx(x, abs=15)


def test_a_real_freeze_and_a_profile_picture_are_hidden(real_videos):
    person = choose_person(Footage(real_videos / "hard/frozen.mp4")).person
    assert person.hidden(np.array([0.5, 1.5, 2.5, 3.5, 4.5, 5.5])).tolist() == [0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize(("name", "turn_deg"), [("sideways", 90), ("upside_down", 180)])
def test_real_turned_videos(real_videos, name, turn_deg):
    choice = choose_person(Footage(real_videos / f"hard/{name}.mp4"))
    assert (choice.people, choice.turn_deg) == (0, turn_deg)
