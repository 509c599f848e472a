import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou

from engagement.faces.boxes import centres, cut_out, extents, overlaps, squares
from engagement.faces.track import FaceTrack

positions, lengths = st.floats(-2, 2), st.floats(0.001, 3)
boxes = st.builds(
    lambda x, y, width, height: np.array([x, y, x + width, y + height]),
    positions,
    positions,
    lengths,
    lengths,
)
sizes_px = st.tuples(st.integers(1, 8000), st.integers(1, 8000))


@given(boxes, boxes)
def test_overlap_matches_torchvision(first, second):
    expected = box_iou(torch.tensor(first[None]), torch.tensor(second[None])).item()
    assert overlaps(first, second) == pytest.approx(expected)


@given(boxes)
def test_a_square_keeps_the_centre_and_just_covers_the_box(box):
    square = squares(box)
    np.testing.assert_allclose(centres(square), centres(box), atol=1e-9)
    np.testing.assert_allclose(extents(square), extents(box).max())
    assert overlaps(box, square, of_smaller=True) == pytest.approx(1)


@given(boxes)
def test_a_cut_out_is_never_empty_and_knows_where_it_came_from(box):
    coordinates = np.dstack(np.meshgrid(np.arange(40), np.arange(30)))
    patch, offset = cut_out(coordinates, box * 30)
    assert offset.tolist() == patch[0, 0].tolist() * 2


@given(st.dictionaries(st.integers(0, 9), boxes), st.lists(sizes_px, min_size=10, max_size=10))
def test_track_boxes_are_inside_their_frames_and_not_empty(sightings, sizes):
    track = FaceTrack.from_sightings(sightings, np.array(sizes))
    assert (track.boxes.dtype, track.found.dtype) == (np.float32, bool)
    assert set(np.flatnonzero(track.found)) == set(sightings)
    assert (track.boxes >= 0).all()
    assert (track.boxes[:, 2:] <= sizes).all()
    assert (extents(track.boxes) > 0.99).all()


@given(st.sets(st.integers(0, 19), min_size=1))
def test_a_frame_without_the_face_takes_the_nearest_box(seen):
    sightings = {frame: np.array([frame / 32, 0, 1, 1]) for frame in seen}
    track = FaceTrack.from_sightings(sightings, np.full((20, 2), 32))
    for frame, left in enumerate(track.boxes[:, 0]):
        assert left == min(sorted(seen), key=lambda other: abs(other - frame))


def test_a_track_checks_its_shapes():
    with pytest.raises(ValueError, match="do not match"):
        FaceTrack(np.zeros((3, 4), np.float32), np.zeros(2, bool))
