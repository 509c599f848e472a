import tracemalloc
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from engagement.faces.follow import follow_face
from engagement.faces.person import Guide
from tests.faces.scenes import HEIGHT, WIDTH, Head, draw, film

STUDENT = Head(130, 135, 100)
MOVED = STUDENT._replace(x=370)
STRANGER = Head(360, 140, 80, stranger=True)
LARGER = Head(350, 135, 130, stranger=True)
AWAY = range(5, 11)


def always(head):
    return lambda frame: head


def never(frame):
    return None


def leaving(frame):
    return None if frame in AWAY else STUDENT


# Where the person to follow is in each frame, and where someone else is.
CASES = {
    "alone": (always(STUDENT), never),
    "small": (always(Head(300, 80, 30)), never),
    "filling the frame": (always(Head(240, 135, 220)), never),
    "at the left edge": (always(Head(52, 135, 100)), never),
    "in the corner": (always(Head(WIDTH - 52, HEIGHT - 55, 100)), never),
    "walking across": (lambda i: Head(70 + 22 * i, 135, 90), never),
    "coming closer": (lambda i: Head(240, 135, 50 * 1.09**i), never),
    "jumping about": (lambda i: MOVED if i % 3 == 1 else STUDENT, never),
    "arriving late": (lambda i: STUDENT if i > 9 else None, never),
    "in one frame only": (lambda i: STUDENT if i == 7 else None, never),
    "leaving and returning": (leaving, never),
    "returning elsewhere": (lambda i: leaving(i) if i < AWAY.stop else MOVED, never),
    "the larger of two": (always(STUDENT), always(STRANGER)),
    "leaving another behind": (leaving, always(STRANGER)),
    "leaving for good": (lambda i: STUDENT if i < 6 else None, always(STRANGER)),
    "missing at first": (lambda i: STUDENT if i > 1 else None, always(STRANGER)),
    "leaving a close neighbour": (leaving, always(STRANGER._replace(x=240))),
    "the other is lost at times": (leaving, lambda i: None if i in (4, 5, 10, 11) else STRANGER),
    "the other takes the seat": (
        lambda i: STUDENT if i < 5 else None,
        lambda i: STRANGER._replace(x=max(130, 360 - 25 * i)),
    ),
    "the other comes meanwhile": (leaving, lambda i: STRANGER if i > 6 else None),
    "a larger face comes later": (leaving, lambda i: LARGER if i > 7 else None),
    "a larger face in the first frame only": (always(STUDENT), lambda i: None if i else LARGER),
    "a far larger face in the first frame only": (
        always(Head(100, 100, 36)),
        lambda i: None if i else LARGER._replace(side=170),
    ),
}


def assert_follows(track, followed):
    heads = [followed(frame) for frame in range(len(track.found))]
    assert track.found.tolist() == [head is not None for head in heads]
    for frame, (head, box) in enumerate(zip(heads, track.boxes, strict=True)):
        assert head is None or head.swaying(frame).is_in(box), f"frame {frame}: {box}"


@pytest.mark.parametrize(("followed", "other"), CASES.values(), ids=CASES)
def test_both_detectors_follow_the_right_face(haar, mtcnn, followed, other):
    frames = film(lambda frame: filter(None, [other(frame), followed(frame)]))
    for detector in (haar, mtcnn):
        assert_follows(follow_face(iter(frames), detector), followed)


@pytest.mark.parametrize("poster", [STRANGER, LARGER], ids=["smaller", "larger"])
@pytest.mark.parametrize(
    "followed", [leaving, lambda i: STUDENT if i > 7 else None], ids=["leaving", "late"]
)
def test_a_poster_is_not_followed(detector, poster, followed):
    frames = film(lambda frame: filter(None, [followed(frame)]), poster=poster)
    assert_follows(follow_face(frames, detector), followed)


def test_a_dim_room(detector):
    frames = film(lambda i: [head for head in (STRANGER, leaving(i)) if head])
    dim_frames = [frame // 10 for frame in frames]
    assert_follows(follow_face(dim_frames, detector), leaving)
    np.testing.assert_array_equal(dim_frames[0], frames[0] // 10)  # the caller's are untouched


def test_a_face_that_fails_verification_is_not_followed(detector):
    doubter = Mock(wraps=detector, settings=detector.settings)
    doubter.verify.return_value = False
    frames = film(always([STUDENT]), count=3)
    assert not follow_face(frames, doubter, Guide.to_anyone(3)).found.any()


def test_a_detector_may_find_a_face_where_the_census_sees_nobody(haar):
    boxes = np.array([[200.0, 80, 300, 180]])
    special = Mock(wraps=haar, settings=haar.settings)
    special.scan.return_value, special.verify.return_value = boxes, True
    special.find.side_effect = lambda image, *_: np.array([[-50, -50, 50, 50]]) + len(image) / 2
    assert follow_face(film(always([]), count=3), special).found.all()


def test_an_empty_room_gives_whole_frames_after_one_scan(detector):
    spy = Mock(wraps=detector, settings=detector.settings)
    track = follow_face(film(always([])), spy)
    assert not track.found.any()
    assert (track.boxes == [0, 0, WIDTH, HEIGHT]).all()
    size_bands = [call.args[1:] for call in spy.scan.call_args_list]
    assert len(size_bands) == len(set(size_bands))


def test_a_still_picture_is_found_and_its_repeats_cost_nothing(detector):
    spy = Mock(wraps=detector, settings=detector.settings)
    track = follow_face([draw(STUDENT)] * 60, spy)
    assert track.found.sum() == 60
    assert all(map(STUDENT.is_in, track.boxes))
    assert spy.prepare.call_count == 1


def test_one_clip_leaves_no_trace_on_the_next(detector):
    frames = film(always([STUDENT, STRANGER]), count=4)
    before = follow_face(frames, detector)
    follow_face(film(always([LARGER]), count=4), detector)
    np.testing.assert_array_equal(follow_face(frames, detector).boxes, before.boxes)


def test_4k_frames_are_not_kept_and_boxes_are_in_their_pixels(detector):
    small_frames = film(always([STUDENT]))
    tracemalloc.start()
    track = follow_face((cv2.resize(frame, (3840, 2160)) for frame in small_frames), detector)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 5 * 3840 * 2160 * 3
    assert track.found.all()
    assert all(map(STUDENT.is_in, track.boxes / 8))


def test_boxes_follow_a_change_of_frame_size(detector):
    first, second = film(always([STUDENT]), count=2)
    track = follow_face([first, cv2.resize(second, None, fx=2, fy=2)], detector)
    assert STUDENT.is_in(track.boxes[0])
    assert STUDENT.is_in(track.boxes[1] / 2)


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (21, 21), (300, 25)])
def test_frames_too_small_for_a_face(detector, shape):
    frames = np.random.default_rng(0).integers(0, 256, (3, *shape, 3), np.uint8)
    assert (follow_face(frames, detector).boxes == [0, 0, *shape[::-1]]).all()


@pytest.mark.parametrize("method", ["prepare", "scan", "find", "verify"])
def test_a_detector_error_is_not_reported_as_no_face(haar, method):
    broken = Mock(wraps=haar, settings=haar.settings)
    getattr(broken, method).side_effect = cv2.error("out of memory")
    with pytest.raises(cv2.error, match="out of memory"):
        follow_face([draw(STUDENT)], broken)


def test_no_frames(haar):
    with pytest.raises(ValueError, match="no frames"):
        follow_face([], haar)
