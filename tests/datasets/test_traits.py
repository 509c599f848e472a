import numpy as np
import pytest
from PIL import Image

from engagement import UserError
from engagement.datasets.checks import check_videos
from tests.datasets.support import index, never_check, people, write_dataset, write_table
from tests.videos import write_video

HEADER = ("file", "label", "subject", "Wears glasses")


def greys(levels, width=32):
    return [np.full((16, width, 3), level, np.uint8) for level in levels]


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuvj420p", "yuv420p10le"])
def test_each_window_has_its_own_brightness_and_black_frames(tmp_path, pix_fmt):
    rows = [("file", "label", "subject", "start", "end")]
    for subject in range(3):
        frames = greys([0, 51, 51, 51] + [204] * 8, 32 + 2 * subject)
        write_video(tmp_path / f"{subject}.mp4", frames, fps=4, pix_fmt=pix_fmt)
        rows += [(f"{subject}.mp4", "a", subject, 0, 1), (f"{subject}.mp4", "b", subject, 1, 3)]
    write_table(tmp_path / "labels.csv", rows)
    traits = index(tmp_path, check=check_videos).traits.set_index("clip_id")
    assert list(traits) == ["span_s", "pixels", "brightness", "black_share"]
    expected = [[0.75, 512, 0.2, 0.25], [1.75, 512, 0.8, 0]]
    assert traits[:2].to_numpy() == pytest.approx(np.array(expected), abs=0.01)


def test_checks_of_any_length_come_back_from_their_store(tmp_path, monkeypatch, capsys):
    Image.new("RGB", (8, 4), (255, 0, 0)).save(tmp_path / "red.png")
    sources = [write_video(tmp_path / f"{n}.mp4", greys(range(20, 20 + n))) for n in (3, 9)]
    sources.append(tmp_path / "red.png")
    first = check_videos(sources, tmp_path / "store")
    assert [len(check.brightness) for check in first] == [3, 9, 1]
    assert (first[2].pixels, first[2].brightness[0]) == (32, 76)
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / "teammate"))
    shards = list((tmp_path / "store").glob("*.h5"))
    assert check_videos(sources[:1], tmp_path / "again", lambda: shards) == first[:1]
    assert "0 computed, 1 reused" in capsys.readouterr().out


def test_naming_a_group_changes_nothing_that_a_model_is_trained_on(tmp_path):
    values = ["Yes", "yes", "Yes", "NA", "no", "no"]
    write_dataset(
        tmp_path, [[*row, own] for row, own in zip(people(3), values, strict=True)], HEADER
    )
    plain, grouped = index(tmp_path), index(tmp_path, groups=["wears_glasses", "subject", 2])
    assert grouped.traits.group_wears_glasses.tolist() == [*["Yes"] * 3, "(not given)", "no", "no"]
    assert grouped.traits.group_subject.equals(plain.labels.subject)
    assert grouped.traits["group_column 2"].equals(plain.labels.label)
    for table in ("videos", "labels", "folds", "tables"):
        assert getattr(grouped, table).equals(getattr(plain, table))


def test_raters_who_differ_on_a_group_make_it_mixed(tmp_path):
    rows = [
        [*row, own, who] for row in people(3) for who, own in (("a", "no"), ("b", row[1] or "no"))
    ]
    write_dataset(tmp_path, rows, (*HEADER, "rater"))
    assert index(tmp_path, groups=[4]).traits["group_column 4"].tolist() == ["no", "(mixed)"] * 3


@pytest.mark.parametrize(
    ("name", "error"), [("age", "no label table has"), ("file", "40 different")]
)
def test_a_wrong_group_is_refused_before_any_video_is_opened(tmp_path, name, error):
    write_dataset(tmp_path, people(20))
    with pytest.raises(UserError, match=error):
        index(tmp_path, check=never_check, groups=[name])
