"""A label table that says who is meant, and the audit's notes on who is in each clip."""

import numpy as np
import pytest

import engagement
from tests.faces.scenes import Head, film
from tests.videos import write_video

ANN, BEA = Head(130, 135, 100), Head(360, 140, 90, stranger=True)
HEADER = "file,label,subject,left,top,right,bottom"
OTHERS = ["b.mp4,low,s3,,,,", "c.mp4,high,s4,,,,", "d.mp4,low,s5,,,,"]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boxes")
    write_video(folder / "two.mp4", film(lambda _: [ANN, BEA], count=5), fps=5)
    write_video(folder / "b.mp4", film(lambda _: [ANN], count=5), fps=5)
    write_video(folder / "c.mp4", map(np.rot90, film(lambda _: [ANN], count=3)), fps=5)
    write_video(folder / "d.mp4", film(lambda _: [], poster=BEA, count=5), fps=5)
    return folder


@pytest.fixture
def audit(videos, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(videos / ".cache"))
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))

    def of(*rows, header=HEADER):
        (videos / "labels.csv").write_text("\n".join([header, *rows]))
        return engagement.audit(videos)

    return of


def test_the_audit_names_clips_whose_person_is_in_doubt(audit):
    notes = "\n".join(audit("two.mp4,high,s1,,,,", *OTHERS).audit.notes)
    assert "left, top, right and bottom to the table (1): two." in notes
    assert "rotate these clips 90 degrees clockwise (1): c." in notes
    assert "only a picture of a face, or a frozen camera (1): d." in notes


def test_boxes_make_a_clip_of_each_person_in_one_split(audit):
    rows = "two.mp4,high,s1,0,0,240,270", "two.mp4,low,s2,320,90,400.4,190"
    index = audit(*rows, "two.mp4,low,s6,220,0,270,60", *OTHERS)
    clips = index.manifest().query("path == 'two.mp4'")
    assert clips.clip_id.tolist() == ["two@0_0_240_270", "two@220_0_270_60", "two@320_90_400_190"]
    assert (clips.label.tolist(), clips.split.nunique()) == (["high", "low", "low"], 1)
    notes = "\n".join(index.audit.notes)
    assert "several people" not in notes
    assert "holds several" in "".join(audit("two.mp4,high,s1,0,0,480,270", *OTHERS).audit.notes)
    assert "of the frame, in these clips (1): two@220_0_270_60." in notes


@pytest.mark.parametrize("box", ["1,2,3,", "0.1,0.1,0.6,0.9", "90,0,10,50", "a,b,c,d", "0,0,inf,9"])
def test_a_bad_box_is_named(audit, box):
    with pytest.raises(engagement.UserError, match=r"line 2: .* is no box"):
        audit(f"two.mp4,high,s1,{box}", *OTHERS)


def test_a_lacking_side_is_named(audit):
    with pytest.raises(engagement.UserError, match="no column bottom"):
        audit("two.mp4,high,s1,0,0,9", header=HEADER.removesuffix(",bottom"))
