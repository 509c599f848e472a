from bisect import bisect_right
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import probe
from engagement.video.sampling import sample_frames, sample_times, times_on_screen
from tests.videos import frame_number, write_numbered_video

ticks_s = st.sampled_from([Fraction(1, 30), Fraction(1001, 30000), Fraction(1, 90000)])
steady_gaps = st.builds(lambda gap, n: [gap] * n, st.integers(1, 3003), st.integers(0, 400))
gaps = steady_gaps | st.lists(st.integers(0, 5000), max_size=50)
counts = st.integers(1, 130)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    options = {"x264-params": "keyint=30:bframes=3:b-adapt=0:open-gop=1"}
    return write_numbered_video(tmp_path_factory.mktemp("video") / "a.mp4", 600, options=options)


@pytest.fixture(scope="module")
def timeline(video):
    return probe(video)


@given(gaps=gaps, tick_s=ticks_s, count=counts)
def test_sampling_agrees_with_exact_arithmetic(timeline, gaps, tick_s, count):
    exact = [ticks * tick_s for ticks in accumulate(gaps, initial=0)]
    timeline = replace(timeline, times_s=np.array(exact, np.float64))
    targets = [exact[-1] * step / max(count - 1, 1) for step in range(count)]
    expected = [float(exact[bisect_right(exact, target) - 1]) for target in targets]
    assert sample_times(timeline, count).tolist() == expected


@given(times_s=st.lists(st.floats(-5, 25)))
def test_snapping_gives_the_latest_frame_and_is_stable(timeline, times_s):
    snapped = times_on_screen(timeline, times_s)
    waited_s = np.clip(times_s, 0, timeline.times_s[-1]) - snapped
    assert np.isin(snapped, timeline.times_s).all()
    assert ((waited_s > -1e-8) & (waited_s < 1 / 30)).all()
    np.testing.assert_array_equal(times_on_screen(timeline, snapped), snapped)


@given(numbers=st.lists(st.integers(0, 599), max_size=12).map(sorted))
def test_any_frames_can_be_read(video, timeline, numbers):
    frames = list(read_frames(video, np.array(numbers) / 30, timeline=timeline))
    assert [frame_number(frame) for frame in frames] == numbers
    assert all(frame.flags.c_contiguous for frame in frames)


def test_a_count_below_one_is_refused(video):
    with pytest.raises(ValueError, match="at least 1"):
        sample_frames(video, 0)
