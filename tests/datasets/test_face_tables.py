import numpy as np
import pytest

from engagement.datasets.sources.face_tables import DEFAULT_COLUMNS, read_face_table, toolkit_of
from engagement.runtime.errors import UserError

OPENFACE = "frame, face_id, timestamp, confidence, success, AU12_r \n"
PYFEAT = "FaceRectX,FaceScore,Happy,input,frame,approx_time\n"


def written(folder, text):
    path = folder / "clip.csv"
    path.write_text(text)
    return path


def test_failed_rows_are_masked_and_frames_sorted(tmp_path):
    rows = "2, 0, 0.04, 0.1, 0, 3\n1, 0, 0, 0.9, 1, 1\n3, 0, 0.08, 0, 0, 9\n3, 1, 0.08, 1, 1, 2\n"
    table = read_face_table(written(tmp_path, OPENFACE + rows), ["AU12_r"])
    assert table.frames.tolist() == [0, 1, 2]
    assert table.times_s.tolist() == [0, 0.04, 0.08]
    np.testing.assert_array_equal(table.values, np.float32([[1], [np.nan], [2]]), strict=True)


def test_a_sequence_of_pictures_has_no_times(tmp_path):
    path = written(tmp_path, OPENFACE + "1,0,0,1,1,1\n2,0,0,1,1,1\n")
    assert read_face_table(path, ["AU12_r"]).times_s is None


def test_pyfeat_skips_frames_and_renames_emotions(tmp_path):
    rows = "5,0.9,0.5,a.mp4,0,00:00\n,,,a.mp4,2,00:00\n0,0,0.3,a.mp4,40,00:01\n"
    table = read_face_table(written(tmp_path, PYFEAT + rows), ["happiness"])
    assert (table.frames.tolist(), table.times_s) == ([0, 2, 40], None)
    np.testing.assert_array_equal(table.values[:, 0], [0.5, np.nan, np.nan])


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        (OPENFACE + "7,0,0,1,1,1\n7,1,0,1,1,2\n", "AU12_r", "frame 7 has several faces"),
        (PYFEAT + "1,1,1,a,0,\n9,1,1,a,0,\n", "Happy", "frame 0 has several faces"),
        (PYFEAT + "1,1,1,a,0,\n1,1,1,a,1,\n1,1,1,b,2,\n", "Happy", "several videos"),
        (PYFEAT + "1,1,,a,0,\n", "Happy", "no values in Happy"),
        (OPENFACE + "1,0,0,1,1,1\n", "pose_Rx", "no column pose_Rx"),
        (OPENFACE + "1,0,0,1,1,x\n", "AU12_r", "damaged"),
        (OPENFACE + ",0,0,1,1,1\n", "AU12_r", "frame's number"),
        (OPENFACE, "AU12_r", "no rows"),
        ("file,label\n", "AU12_r", "no readable CSV"),
    ],
)
def test_refusals(tmp_path, text, column, message):
    with pytest.raises(UserError, match=f"clip.csv.*{message}"):
        read_face_table(written(tmp_path, text), [column])


def test_other_files_have_no_toolkit(tmp_path):
    (tmp_path / "binary.csv").write_bytes(bytes(range(255, 0, -1)))
    assert toolkit_of(tmp_path / "binary.csv") is None
    assert toolkit_of(tmp_path / "absent.csv") is None


@pytest.mark.parametrize(
    ("name", "frames", "smile"),
    [
        ("openface/OpenFace_Test.csv", range(100), None),
        ("pyfeat/002.csv", range(28), 0.5093),
        ("pyfeat/Feat_Test.csv", range(1), 0.9644),
        ("pyfeat/v2_013.csv", range(0, 27, 2), 0.5025),
    ],
)
def test_real_files(real_videos, name, frames, smile):
    path = real_videos / "annotations" / name
    assert toolkit_of(path) == path.parent.name
    columns = DEFAULT_COLUMNS[path.parent.name]
    table = read_face_table(path, columns)
    assert (table.frames.tolist(), table.times_s) == (list(frames), None)
    assert np.isfinite(table.values).all()
    if smile:
        assert table.values[:, columns.index("AU12")].mean() == pytest.approx(smile, abs=1e-4)
