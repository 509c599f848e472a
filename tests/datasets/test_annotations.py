from collections import Counter

import pytest
from typer.testing import CliRunner

from engagement.cli.annotations import app
from engagement.datasets.annotations.table import read_spans
from engagement.datasets.annotations.tools import is_annotation_file
from engagement.recordings.annotations import import_annotations
from engagement.runtime.errors import UserError
from engagement.store.tables import read_table

VIDEO = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/My%20study/a%20b.mp4" TIME_ORIGIN="500"/>'
BORIS = (
    "Observation id,Source,Time offset (s),Media duration (s),Subject,Behavior,Start (s),Stop (s)\n"
)
CARMA = (
    'Time of Rating,a; b; c\nMultimedia File,"a.mp4"\nLower Label,low\nUpper Label,high\n'
    "Minimum Value,-100\nMaximum Value,100\nNumber of Steps,9\nSecond,Rating\n%%%%%%,%%%%%%\n"
)
DARMA = (
    "Time of Rating,now,,\nMultimedia File,a.mp4,,\nMagnitude,100,,\nSecond,Warmth,Power,Button\n"
    "%%%%%%,%%%%%%,%%%%%%,%%%%%%\n0.5,1,2,0\n"
)


def aligned(name, first, last, value):
    return (
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{name}" TIME_SLOT_REF1="t{first}" '
        f'TIME_SLOT_REF2="t{last}"><ANNOTATION_VALUE>{value}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION>"
    )


def referring(name, parent, value):
    return (
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{name}" ANNOTATION_REF="{parent}">'
        f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
    )


def eaf(media=VIDEO, times=(1000, 2000), annotator="", **tiers):
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{at}" ' + ("/>" if ms is None else f'TIME_VALUE="{ms}"/>')
        for at, ms in enumerate(times)
    )
    body = "".join(
        f'<TIER TIER_ID="{name}" ANNOTATOR="{annotator}">{notes}</TIER>'
        for name, notes in (tiers or {"level": aligned("a", 0, 1, "high")}).items()
    )
    return (
        f'<ANNOTATION_DOCUMENT><HEADER TIME_UNITS="milliseconds">{media}</HEADER>'
        f"<TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"
    )


TWO_TIERS = eaf(ann=aligned("a", 0, 1, "high"), ben=aligned("b", 0, 1, "low"))
TWO_VIDEOS = eaf(VIDEO + '<MEDIA_DESCRIPTOR MEDIA_URL="file:///side.mp4"/>')


@pytest.fixture
def run(tmp_path):
    """Imports files, given by name and text, and returns the table's lines and the notes."""

    def run(files, *tiers):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        out = tmp_path / "out.csv"
        out.unlink(missing_ok=True)
        notes = import_annotations([tmp_path / name for name in files], out, tiers).notes
        return out.read_text().splitlines()[1:], "\n".join(notes)

    return run


def test_elan_adds_the_origin_and_skips_empty_values(run):
    notes = aligned("a", 0, 1, "high") + aligned("b", 1, 2, " ")
    audio = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///a.wav"/>'
    text = eaf(audio + VIDEO, (1000, 2000, 3000), "AB", default="", level=notes)
    rows, said = run({"x.eaf": text})
    assert rows == ["a b.mp4,1.500,2.500,high,AB"]
    assert "Skipped 1 without a value" in said


def test_elan_interpolates_along_the_tier_and_follows_references(run):
    text = eaf(
        times=(1000, 1100, 1200, None, 3000),
        other=aligned("o", 1, 2, "x"),
        parts=aligned("a", 0, 3, "x") + aligned("b", 3, 4, "x"),
        child=referring("c", "b", "x"),
        level=referring("d", "c", "low"),
    )
    assert run({"x.eaf": text}, "level")[0] == ["a b.mp4,2.500,3.500,low,x"]


def test_a_tier_or_a_file_is_a_rater(run):
    def raters(files, *tiers):
        return [row.split(",")[-1] for row in run(files, *tiers)[0]]

    assert raters({"x.eaf": TWO_TIERS}, "ann", "ben") == ["ann", "ben"]
    one_annotator = TWO_TIERS.replace('ANNOTATOR=""', 'ANNOTATOR="Z"')
    assert raters({"x.eaf": one_annotator}, "ann", "ben") == ["Z (ann)", "Z (ben)"]
    assert raters({"ann/x.eaf": eaf(), "ben/x.eaf": eaf()}) == ["x (ann)", "x (ben)"]


def test_each_video_has_its_own_origin(run):
    assert run({"x.eaf": TWO_VIDEOS}, "side.mp4")[0] == ["side.mp4,1.000,2.000,high,x"]


def test_videos_of_one_name(run, tmp_path):
    link = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///{}/v.mp4" RELATIVE_MEDIA_URL="./v.mp4"/>'
    files = {f"{folder}/x.eaf": eaf(link.format(folder)) for folder in ("s1", "s2")}
    assert "count as one video" in run(files)[1]
    for folder in ("s1", "s2"):
        (tmp_path / folder / "v.mp4").touch()
    assert [row.split(",")[0] for row in run(files)[0]] == ["s1/v.mp4", "s2/v.mp4"]


@pytest.mark.parametrize(
    "text",
    [
        "level\t\t61.500\t63.000\t1.500\t3\n",
        "level\t007\t61.500\t63.000\t3\n",
        "level\t61500\t63000\t1500\t3\n",
        "level\tP\t00:01:01.500\t61.5\t00:01:03.000\t63.0\t00:00:01.500\t1.5\t3\n",
        '"#file:///a.wav -- offset: 0, duration: 1"\n\nlevel\t\t00:01:01.500\t00:01:03.000\t3\n',
        "Begin Time - msec\tEnd Time - msec\tlevel\n61500\t63000\t3\n",
        "Anfang - ss.msec\tEnde - ss.msec\tDauer - ss.msec\tlevel\n61.5\t63.0\t1.5\t3\n",
    ],
)
def test_elan_text_layouts(run, text):
    rows, said = run({"a.txt": text})
    assert rows == ["a,61.500,63.000,3,a"]
    assert "No video is named" in said


def test_boris_subtracts_the_offset_and_earlier_videos(run):
    start = "o,player #1:C:\\a.mp4;/b.mp4,100,10;20,kim"
    events = ["late,112,115", "across,108,111", "blink,103,103", "early,90,95"]
    rows, said = run({"x.csv": BORIS + "".join(f"{start},{event}\n" for event in events)})
    assert rows == [
        "a.mp4,8.000,10.000,across,o",
        "b.mp4,0.000,1.000,across,o",
        "b.mp4,2.000,5.000,late,o",
    ]
    assert "1 without a duration" in said
    assert "1 outside the video" in said


def test_boris_players_and_observations(run):
    rows = [f"{name},player #1:a.mp4|player #2:b.mp4,0,9|9,kim,on,1,2\n" for name in ("o1", "o2")]
    assert run({"x.csv": BORIS + "".join(rows)}, "b.mp4")[0] == [
        "b.mp4,1.000,2.000,on,o1",
        "b.mp4,1.000,2.000,on,o2",
    ]


def test_carma_bins_end_at_their_second(run):
    rows, said = run({"ab.csv": CARMA + "0.5,-1e-05\n1,NaN\n1.5,-20\n3,7\n"})
    assert rows == [
        "a.mp4,0.000,0.500,-0.00001,ab",
        "a.mp4,1.000,1.500,-20,ab",
        "a.mp4,2.500,3.000,7,ab",
    ]
    assert "Skipped 1 without a value" in said


def test_darma_takes_one_axis(run):
    assert run({"ab.csv": DARMA}, "Power")[0] == ["a.mp4,0.000,0.500,2,ab"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.eaf", TWO_TIERS, "'ann', 'ben'.*--tier"),
        ("x.eaf", TWO_VIDEOS, "a b.mp4', '/side.mp4'.*--tier"),
        ("x.eaf", eaf()[:-9], "not a sound ELAN file"),
        ("x.eaf", '<!DOCTYPE a [<!ENTITY b "c">]>' + eaf(), "document type"),
        ("x.eaf", eaf(level=referring("a", "a", "x")), "refers to itself"),
        ("x.eaf", eaf(level=referring("a", "gone", "x")), "lacks 'gone'"),
        ("x.eaf", eaf(times=(None, None)), "no annotation has a time"),
        ("x.eaf", eaf(times=(2, 1)), "after its end"),
        ("x.eaf", eaf(level=""), "no annotations"),
        ("x.txt", "#file:///a.mp4 -- offset: 40\nt\t\t1.0\t2.0\t1.0\tx\n", "has an offset"),
        ("x.txt", "Begin Time - msec\tDuration - msec\tt\n1\t2\tx\n", "unclear which columns"),
        ("x.csv", DARMA, "'Power', 'Warmth'"),
        ("x.csv", CARMA + "2,1\n1,1\n", "line 11: Second must rise"),
        ("x.csv", "Second,Rating,Filename,Lower Label\n1,5,a.avi\n9,5,Total\n", "another video"),
        ("x.csv", CARMA + "1,2,5\n", "line 10 has more cells"),
        ("x.csv", CARMA + "1,high\n", "line 10: 'high' is not a number"),
        ("x.csv", "Observation id,Behavior,Behavior type,Time\no,on,START,1\n", "aggregated"),
        ("x.csv", "file,label\na.mp4,high\n", "not a file of ELAN"),
        ("x.csv", "", "not a file of ELAN"),
    ],
)
def test_refusals(run, tmp_path, name, text, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        run({name: text})
    assert not (tmp_path / "out.csv").exists()


def test_a_tier_that_a_file_lacks_is_an_error(run):
    with pytest.raises(UserError, match=r"'anne'.*'ann', 'ben'"):
        run({"x.eaf": TWO_TIERS}, "ann", "anne")
    with pytest.raises(UserError, match=r"y\.eaf has the tiers.*'level'"):
        run({"x.eaf": TWO_TIERS, "y.eaf": eaf()}, "ann")


@pytest.mark.parametrize("typed", ["file,label\n", "file,start,end,label,rater\na,1,2,low,me\n"])
def test_a_typed_table_is_neither_replaced_nor_taken_for_annotations(tmp_path, typed):
    (out := tmp_path / "out.csv").write_text(typed)
    (tmp_path / "x.eaf").write_text(eaf(level=aligned("a", 0, 1, "high")))
    with pytest.raises(UserError, match="hoose another name"):
        import_annotations(tmp_path / "x.eaf", out)
    assert out.read_text() == typed
    assert not is_annotation_file(out)


def test_the_command_escapes_formulas(tmp_path):
    (tmp_path / "x.eaf").write_text(eaf(level=aligned("a", 0, 1, "=1+1")))
    out = tmp_path / "out.csv"
    result = CliRunner().invoke(app, ["import", str(tmp_path / "x.eaf"), "--out", str(out)])
    assert "Videos: a b.mp4" in result.output
    assert ",'=1+1," in out.read_text()
    assert read_table(out)["label"].tolist() == ["=1+1"]


@pytest.mark.parametrize(
    ("name", "spans", "tiers", "rows", "first"),
    [
        ("elan/poio_example.eaf", 315, ["W-RGph"], 59, None),
        ("elan/readelan_example.eaf", 2 * 9, ["pos", "video_01.mp4"], 3, (0.49, 1.59)),
        ("elan/speach_test.eaf", 43, ["Person1 (Language)"], 8, (1.04, 2.33)),
        ("elan/speach_test.eaf.tsv", 43, ["Person1 (Language)"], 8, (1.04, 2.33)),
        ("boris/v7_aggregated.tsv", 18, ["No focal subject"], 3, (1.8, 8.125)),
        ("boris/v9_observation2.csv", 18, ["No focal subject"], 6, (1.8, 8.125)),
        ("boris/v9_modifiers.tsv", 5, [], 2, (19.175, 27.95)),
    ],
)
def test_real_intervals(real_videos, tmp_path, name, spans, tiers, rows, first):
    path = real_videos / "annotations" / name
    assert is_annotation_file(path)
    read = read_spans(path)
    table = import_annotations(path, tmp_path / "out.csv", tiers).table
    assert (len(read), len(table)) == (spans, rows)
    if first:
        assert (table.start[0], table.end[0]) == first
    else:
        assert (read[0].start, read[0].end, len({span.tier for span in read})) == (0.28, 1.25, 11)


def test_real_boris_versions_agree(real_videos, tmp_path):
    old, new = (
        real_videos / "annotations/boris" / name
        for name in ("v7_aggregated.tsv", "v9_observation2.csv")
    )
    for spans in map(read_spans, (old, new)):
        kinds = Counter((span.label, span.end > span.start) for span in spans)
        assert kinds == {("s", True): 10, ("p", False): 8}
        assert len({span.tier for span in spans}) == 3
    table = import_annotations(new, tmp_path / "out.csv", "No focal subject").table
    assert (table.file[3], table.start[3]) == ("video_test_25fps_360s.mp4", 47.805)
    notes = import_annotations(old, tmp_path / "old.csv", "No focal subject").notes
    assert "Skipped 3 after an observation's first video" in "".join(notes)


@pytest.mark.parametrize(
    ("name", "video", "rows", "mean", "first"),
    [
        ("Wildlife.csv", "Wildlife.wmv", 31, 25.878, 0),
        ("2F10_08_AP.csv", "2F10_08.avi", 42, 59.283, 7.801),
        ("2F10_08_LG.xlsx", "2F10_08.avi", 42, 34.132, 8.220),
    ],
)
def test_real_ratings(real_videos, tmp_path, name, video, rows, mean, first):
    table = import_annotations(real_videos / "annotations/carma" / name, tmp_path / "o.csv").table
    ratings = table.label.astype(float)
    assert (len(table), table.file[0], table.start[0], table.end[0]) == (rows, video, 0, 1)
    assert (ratings.mean(), ratings[0]) == pytest.approx((mean, first), abs=1e-3)
