import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagement.recordings.windows import Grid


def window_times(grid, start_s):
    return np.concatenate([grid.block_times_s(block)[rows] for block, rows in grid.rows(start_s)])


@given(
    st.integers(2, 60), st.integers(2, 60), st.floats(0.5, 12), st.floats(1, 6), st.floats(0.01, 2)
)
def test_every_window_is_evenly_sampled_inside_the_recording(
    frames, fewer, window_s, length, stride
):
    grids = [Grid(count, window_s, window_s * length) for count in (frames, min(fewer, frames))]
    starts_s = grids[0].starts_s(stride * window_s)
    assert starts_s[0] == 0
    assert (np.diff(starts_s) > 0).all()
    for grid in grids:
        for start_s in starts_s:
            times_s = window_times(grid, start_s)
            assert times_s - times_s[0] == pytest.approx(np.linspace(0, window_s, grid.frames))
            assert abs(times_s[0] - start_s) <= grid.step_s
            assert times_s[-1] <= grid.recording_s + 1e-4


def test_windows_lie_end_to_end_and_the_last_reaches_the_end():
    assert Grid(11, 10, 34.5).starts_s(10) == [0, 10, 20, 24]
    assert Grid(11, 10, 30.5).starts_s(10) == [0, 10, 20]


def test_a_stride_snaps_to_the_grid():
    assert Grid(11, 10, 16).starts_s(2.9) == [0, 3, 6]


def test_a_single_frame_stream_has_one_sample_a_window():
    grid = Grid(1, 10, 30)
    assert [window_times(grid, start).tolist() for start in grid.starts_s(10)] == [[0], [10], [20]]
