import html
import json
import re
import shutil
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

from engagement.evaluation.report.figures import Figures
from engagement.evaluation.report.insights import rater_agreement
from engagement.evaluation.report.page import render_page
from engagement.evaluation.report.table import comparison_tables
from engagement.pipeline import paths
from engagement.pipeline.project.compare import Scored
from engagement.pipeline.stages.report import read_results, write_report
from tests.projects import BACKBONE, COPIES

NO_FIGURES = Figures([], {})
HOSTILE_CLASSES = [
    "<script>document.title='ran'</script>",
    '"><img src=x>',
    "=1+1 {{ 7 }}",
    "$\\x$",
]
HOSTILE_CLIP = "<img src=x onerror=document.title='ran'>"


def test_hostile_names_stay_text_in_a_browser(project, open_page):
    rows = project.rows("Test")
    for row in rows:
        video = project.video(row[0])
        row[0] = video.rename(video.with_stem(f"{video.stem}{HOSTILE_CLIP}")).name
    project.set_rows("Test", rows)
    merged = {name: [level] for level, name in enumerate(HOSTILE_CLASSES)}
    pooled = {"streams": ["face"], "network": {"name": "pooled"}}
    relative = pooled | {"training": {"person_baseline": True}}
    project.set_params(
        {
            "dataset.merge_labels": merged,
            "splits.folds": 3,
            "seeds": [0, 1],
            "streams": {"face": project.params()["streams"]["face"]},
            "models": {"pooled": pooled, "pooled_person": relative},
        }
    )
    project.repro()
    dom = open_page(project / "results/report/report.html")
    assert "<title>Engagement report</title>" in dom
    assert not re.search("<(script|img|link|iframe)", dom)
    for name in [*HOSTILE_CLASSES, HOSTILE_CLIP]:
        assert html.escape(name, quote=False) in dom
    assert "pooled over 3 folds, averaged over 2 seeds" in dom
    assert re.search(
        r"pooled_person \(person baseline\).*?</td><td[^>]*>0\.\d+ <small>\[0\.\d+, ", dom
    )
    assert "person baseline" not in re.search('id="differences".*?</table>', dom, re.DOTALL)[0]
    assert "person baseline" not in re.search('id="comparison".*?</table>', dom, re.DOTALL)[0]
    assert (
        r"pooled\_person (person baseline) "
        in (project / "results/report/comparison.tex").read_text()
    )


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({}, False),
        ({"official_daisee": True}, True),
        ({"official_daisee": True, "target": "boredom"}, False),
        ({"official_daisee": True, "folds": 5}, False),
    ],
)
def test_published_figures_appear_only_beside_the_same_benchmark(
    built, monkeypatch, changes, shown
):
    monkeypatch.chdir(built.folder)
    (results,) = read_results(["pooled"])
    page = render_page(
        replace(
            results,
            target=changes.get("target", results.target),
            audit=results.audit.model_copy(update=changes),
        ),
        NO_FIGURES,
        {},
    )
    assert ("Published accuracy" in page) == ("0.7343" in page) == shown
    assert "No intervals: they need 5 test subjects" in page


@pytest.fixture
def results(built, monkeypatch):
    monkeypatch.chdir(built.folder)
    return read_results(["pooled", "vibed_lstm"])[0]


def test_without_subjects_every_table_warns(results):
    results.models["pooled"].metrics["person_baseline"] = True
    results = replace(results, audit=results.audit.model_copy(update={"has_subjects": False}))
    assert ["MAY BE TOO HIGH" in caption for _, caption in comparison_tables(results)] == [True] * 2
    page = render_page(results, NO_FIGURES, {})
    for section in re.split("<h[23]>", page[: page.index("<h2>Worst errors")])[1:]:
        assert "MAY BE TOO HIGH" in section


def test_a_report_needs_only_its_models_streams_and_gives_the_same_bytes(
    built, tmp_path, monkeypatch
):
    for needed in ("data/index", "data/faces/face", "models/pooled", "metrics", "results"):
        shutil.copytree(built / needed, tmp_path / needed)
    (tmp_path / "results/face_coverage.csv").unlink()
    monkeypatch.chdir(tmp_path)
    with matplotlib.rc_context({"font.size": 20, "savefig.transparent": True}):
        write_report(["pooled"], Path("now"))
    assert "Frames with a face: face</h3>" in Path("now/report.html").read_text()
    # The stage drew these in another process, at another time.
    for name in ("confusion-pooled", "curves-pooled"):
        for file in (f"figures/{name}.pdf", f"figures/{name}.png"):
            assert Path("now", file).read_bytes() == (built / "results/report" / file).read_bytes()
    figure = re.search(
        r'aria-label="curves pooled">.*?</svg>', Path("now/report.html").read_text(), re.DOTALL
    )[0]
    assert figure in (built / "results/report/report.html").read_text()
    heights = re.findall(r'<text [^>]* y="([\d.]+)"[^>]*>([^<]*)', figure)
    assert min(heights, key=lambda found: float(found[0]))[1] == "SYNTHETIC DATA"
    assert all(f">{penalty}</text>" in figure for penalty in ("0.01", "1", "100", "L2 penalty"))


def test_the_methods_are_those_that_ran(built):
    methods = (built / "results/report/methods.md").read_text()
    chosen = json.loads((built / "metrics/pooled.json").read_text())["chosen"][0]["penalty"]
    for fact in (
        "SYNTHETIC DATA",
        "42 clips of 8 people",
        "tested on 8 clips of 2 people",
        f"crops of 32×32 pixels with the frozen backbone {BACKBONE}",
        "temporal lstm (hidden 16",
        f"chose penalty {chosen:g}.",
        f"with {COPIES} augmented copies",
        "on a CPU with engagement",
        f"torch {version('torch')}",
        "computed on a CPU in float32",
    ):
        assert fact in methods


def test_compare_never_hides_a_row_that_is_stale_or_of_other_data():
    first = Scored("pooled", "main", {}, {}, {paths.LABELS: "a", paths.FOLDS: "a"})
    relabelled = replace(first, data={paths.LABELS: "b", paths.FOLDS: "b"})
    assert replace(first, revision="workspace").repeats(first)
    assert not replace(first, is_stale=True).repeats(first)
    assert not relabelled.repeats(first)
    assert relabelled.other_data(first) == ["other labels"]


def test_raters_and_models_are_held_to_the_same_measure(results):
    tests = results.models["pooled"].tests
    answers = {
        "ann": tests.predicted,
        "bo": tests.predicted,
        "cy": tests.predicted.to_numpy()[::-1],
    }
    ratings = pd.concat(
        tests[["clip_id"]].assign(rater=name, label=own) for name, own in answers.items()
    )
    pair = {
        name: alpha
        for name, alpha, _ in rater_agreement(
            replace(results, ratings=ratings.query("rater != 'cy'"))
        )
    }
    assert pair["rater ann"] == pair["pooled"] == "1.000"
    three = {
        name: float(alpha) for name, alpha, _ in rater_agreement(replace(results, ratings=ratings))
    }
    assert three["rater cy"] < three["rater ann"] == three["rater bo"] < 1
