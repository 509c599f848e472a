import html
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest

from engagement.evaluation.report.insights import rater_agreement
from engagement.evaluation.report.page import render_page
from engagement.evaluation.report.table import comparison_tables
from engagement.pipeline.stages.report import read_results
from engagement.store.tables import read_table

HOSTILE_CLASSES = [
    "<script>document.title='ran'</script>",
    '"><img src=x>',
    "=1+1 {{ 7 }}",
    "$\\x$",
]
HOSTILE_CLIP = "<img src=x onerror=document.title='ran'>"


def test_hostile_names_stay_text_in_a_browser(project, tmp_path):
    browser = shutil.which("chromium")
    if not browser and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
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
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    page = (project / "results/report/report.html").as_uri()
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'browser'}", "--dump-dom", page]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<title>Engagement report</title>" in dom
    assert not re.search("<(script|img|link|iframe)", dom)
    for name in [*HOSTILE_CLASSES, HOSTILE_CLIP]:
        assert html.escape(name, quote=False) in dom
    assert "pooled over 3 folds, averaged over 2 seeds" in dom
    assert re.search(r"pooled_person \(person baseline\)</td><td>0\.\d+ \[0\.\d+, ", dom)
    assert "person baseline" not in re.search('id="differences">.*?</table>', dom, re.DOTALL)[0]
    assert "person baseline" not in re.search('id="comparison">.*?</table>', dom, re.DOTALL)[0]
    assert (
        r"pooled\_person (person baseline) & "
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
    coverage = read_table(built / "results/face_coverage.csv", numbers="clips|face_rate")
    page = render_page(
        replace(
            results,
            target=changes.get("target", results.target),
            audit=results.audit.model_copy(update=changes),
        ),
        coverage,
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
    page = render_page(results, pd.DataFrame(columns=["stream"]), {})
    for section in re.split("<h[23]>", page[: page.index("<h2>Learning curves")])[1:]:
        assert "MAY BE TOO HIGH" in section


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
