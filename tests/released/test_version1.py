"""What release 0.1.0 stored must still open. It wrote version1/, from the synthetic demo."""

import json
from pathlib import Path

import numpy as np
import pytest

import engagement
from engagement.datasets.demo import render_demo
from engagement.datasets.settings import DemoSettings
from tests.released.networks import CASES, logits_of

STORED = Path(__file__).parent / "version1"
ANSWERS = json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_weights_keep_their_names_and_their_meaning(case):
    assert logits_of(case) == pytest.approx(ANSWERS["logits"][case], rel=1e-3, abs=1e-4)


def test_a_feature_store_opens():
    stream = engagement.open_stream("face", STORED)
    assert list(stream) == ["a", "b"]
    assert np.array_equal(stream["b"], np.arange(6).reshape(2, 3) + 1)
    assert np.array_equal(stream.augmented("a", "flip"), np.arange(6).reshape(2, 3) + 2)
    assert stream.settings["crop"] == "haar"


@pytest.mark.filterwarnings("ignore:.*synthetic demo")
def test_a_model_gives_the_same_answer_for_a_video(tmp_path):
    render_demo(tmp_path, DemoSettings())
    windows = engagement.Predictor(STORED / "model").predict(next(tmp_path.rglob("9000070001.mp4")))
    assert windows.filter(like="p_").iloc[0].tolist() == pytest.approx(ANSWERS["video"], abs=2e-3)
