import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagement.streams.augmentation import AugmentSettings, draw_recipe
from engagement.streams.effects import EFFECTS, make_effect
from engagement.streams.pixels import region_of, render_frames, resize

FRAME = np.random.default_rng(0).integers(40, 200, (120, 160, 3), np.uint8)
WHOLE = np.s_[:, :]


def recipe_of(kind, content="video"):
    return draw_recipe(kind, content, AugmentSettings())


@pytest.mark.parametrize("kind", EFFECTS)
def test_an_effect_is_the_same_in_every_frame_and_stream(kind):
    original = FRAME.copy()
    effect = make_effect(recipe_of(kind), FRAME)
    changed = effect(FRAME, WHOLE)
    assert (changed.shape, changed.dtype) == (FRAME.shape, np.uint8)
    assert not np.array_equal(changed, FRAME)
    assert np.array_equal(effect(FRAME, WHOLE), changed)
    assert np.array_equal(make_effect(recipe_of(kind), FRAME)(FRAME, WHOLE), changed)
    assert np.array_equal(FRAME, original)


@given(
    st.sampled_from(["flip", "translate"]),
    st.text(max_size=4),
    st.integers(16, 100),
    st.integers(12, 70),
)
def test_a_box_moves_with_its_content(kind, content, left, top):
    boxes = np.array([[left, top, left + 32, top + 32]], np.float32)
    plain = next(render_frames([FRAME], boxes, 32))
    moved = next(render_frames([FRAME], boxes, 32, recipe=recipe_of(kind, content)))
    assert np.array_equal(moved, plain[:, ::-1] if kind == "flip" else plain)


@given(st.sampled_from(list(EFFECTS)), st.lists(st.floats(-20, 180), min_size=4, max_size=4))
def test_a_region_of_a_copy_is_as_in_the_whole_copy(kind, corners):
    effect, region = make_effect(recipe_of(kind), FRAME), region_of(FRAME, np.array(corners), 0)
    assert np.array_equal(effect(FRAME, region), effect(FRAME, WHOLE)[region])


def test_noise_hits_two_percent_of_pixels():
    noisy = make_effect(recipe_of("noise"), FRAME)(FRAME, WHOLE)
    assert (noisy == 0).all(2).mean() == pytest.approx(0.01, abs=0.003)
    assert (noisy == 255).all(2).mean() == pytest.approx(0.01, abs=0.003)


def test_the_elastic_warp_is_as_strong_as_torchvision_s():
    import torch
    from torchvision.transforms import ElasticTransform

    torch.manual_seed(0)
    columns = np.tile(np.arange(600, dtype=np.float32)[:, None], (600, 1, 3))
    ours = make_effect(recipe_of("elastic"), columns)(columns, WHOLE) - columns
    theirs = ElasticTransform.get_params([50.0, 50.0], [5.0, 5.0], [600, 600])[..., 0] * 300
    assert ours[10:-10, 10:-10].std() == pytest.approx(float(theirs.std()), rel=0.1)


@given(st.lists(st.floats(-200, 400), min_size=4, max_size=4), st.floats(-0.4, 2))
def test_a_crop_is_never_empty(corners, margin):
    assert FRAME[region_of(FRAME, np.array(corners), margin)].size


def test_shrinking_is_antialiased_even_when_the_other_side_grows():
    stripes = np.tile(np.array([0, 255], np.uint8)[:, None], (20, 150, 3))
    assert resize(stripes, 32).std() < 12
