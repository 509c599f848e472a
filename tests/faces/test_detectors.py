import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from engagement.faces.detector import DETECTORS
from engagement.faces.follow import follow_face
from engagement.faces.haar import HaarDetector
from engagement.faces.mtcnn import MtcnnDetector
from engagement.faces.person import Guide
from engagement.faces.settings import HaarSettings, MtcnnSettings
from tests.faces.scenes import Head, draw, recorded_frames


def assert_same_faces(found, expected, tolerance_px):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours.boxes, theirs.boxes, atol=tolerance_px)
        np.testing.assert_allclose(ours.landmarks, theirs.landmarks, atol=tolerance_px)


def test_mtcnn_gives_the_answers_of_the_mtcnn_package(mtcnn):
    recorded = json.loads(Path(__file__).with_name("mtcnn_package.json").read_text())
    for name, frame in recorded_frames().items():
        (faces,) = mtcnn.detect([frame])
        # A row is the box, the probability, five x and five y.
        rows = np.reshape(recorded[name], (-1, 15))
        landmarks = faces.landmarks.transpose(0, 2, 1).reshape(-1, 10)
        np.testing.assert_allclose(faces.boxes, rows[:, :4], atol=0.5, err_msg=name)
        np.testing.assert_allclose(faces.probabilities, rows[:, 4], atol=0.002, err_msg=name)
        np.testing.assert_allclose(landmarks, rows[:, 5:], atol=0.5, err_msg=name)


def test_an_mtcnn_batch_mixes_frames_with_and_without_faces(mtcnn):
    frames = list(recorded_frames().values())
    batch = mtcnn.detect(frames)
    assert [len(faces.boxes) for faces in batch] == [1, 0, 2, 1, 1, 1]
    assert_same_faces(batch, [mtcnn.detect([frame])[0] for frame in frames], 0.01)
    assert mtcnn.detect([]) == []


def test_grey_video(detector):
    head = Head(240, 135, 100)
    assert head.is_in(follow_face([draw(head)[..., [1, 1, 1]]], detector).boxes[0])


@pytest.mark.parametrize(
    ("build", "settings"),
    [
        (HaarDetector, HaarSettings(min_neighbours=500)),
        (HaarDetector, HaarSettings(min_face_share=0.5)),
        (MtcnnDetector, MtcnnSettings(min_face_share=0.5)),
        (MtcnnDetector, MtcnnSettings(proposal_threshold=1 - 1e-9)),
        (MtcnnDetector, MtcnnSettings(refine_threshold=1 - 1e-9)),
        (MtcnnDetector, MtcnnSettings(output_threshold=1 - 1e-9)),
    ],
)
def test_strict_settings_lose_a_face_that_the_defaults_find(build, settings):
    frames, anyone = [draw(Head(240, 135, 50))], Guide.to_anyone(1)
    assert follow_face(frames, build(type(settings)()), anyone).found.all()
    assert not follow_face(frames, build(settings), anyone).found.any()


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("haar", "scale_factor", 1), ("haar", "min_neighbors", 5), ("mtcnn", "output_threshold", 80)],
)
def test_a_bad_setting_is_named(name, key, value):
    with pytest.raises(ValidationError, match=key):
        DETECTORS.parse({"name": name, key: value})


def test_finding_faces_does_not_load_torch():
    code = "import sys, engagement.faces.follow, engagement.faces.haar; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
