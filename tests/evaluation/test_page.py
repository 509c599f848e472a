"""Groups, figures and the page's layout, for generated answers."""

import html
import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image
from sklearn.metrics import f1_score

from engagement import UserError
from engagement.datasets.lettering import Lettering
from engagement.evaluation.report.files import report_files
from engagement.evaluation.report.methods import describe_methods
from engagement.evaluation.report.results import External
from engagement.evaluation.report.table import as_latex, as_markdown, comparison_tables
from tests.datasets.support import index, write_dataset
from tests.evaluation.generated import results_of

LEVELS = ["مشتت", "Отвлечён", "very " * 12 + "engaged", "集中"]
LONG = "a_model_whose_name_is_far_longer_than_anyone_would_wish"


def dataset(folder, labels=LEVELS, **settings):
    rows = [
        (
            f"{'recording' * 8}{n}.mp4",
            labels[n % len(labels)],
            f"s{n // 8}",
            ["yes", "no", "no"][n // 40],
        )
        for n in range(96)
    ]
    write_dataset(folder, rows, ("file", "label", "subject", "glasses"))
    return index(folder, splits={"folds": 3}, groups=["glasses"], **settings)


def sometimes_wrong(tests):
    return tests.label.mask(np.random.default_rng(0).random(len(tests)) < 0.4, tests.label.iloc[0])


def test_each_group_has_its_own_scores_sizes_and_coverage(tmp_path):
    found = dataset(tmp_path)
    assert "Groups by 'glasses', with their clips: no (56), yes (40)." in found.audit.notes
    with pytest.raises(UserError, match=r"grouped by 'glases'.*ignored 'glasses'"):
        index(tmp_path, groups=["glases"])
    rates = np.where(found.traits.group_glasses == "yes", 0.5, 1)
    results = results_of(found, {"model": sometimes_wrong}, rates)
    tests = results.tests.merge(found.traits)
    groups = results.groups["glasses"]
    assert [(g.name, g.test_clips, g.test_people, g.face_rates["face"].value) for g in groups] == [
        ("no", 56, 7, 1),
        ("yes", 40, 5, 0.5),
    ]
    for group in groups:
        own, score = (
            tests[tests.group_glasses == group.name],
            group.comparison.scores["model"]["macro_f1"],
        )
        assert score.value == pytest.approx(f1_score(own.label, own.predicted, average="macro"))
        assert score.interval[0] < score.value < score.interval[1]


def test_a_partial_run_says_what_it_lacks(tmp_path):
    results = results_of(dataset(tmp_path, subset=6), {"model": sometimes_wrong})
    assert "A subset of the dataset gave 48 clips of 6 people" in describe_methods(results)
    fewer = replace(results, folds=results.folds[results.folds.label != LEVELS[3]])
    assert f"also be {LEVELS[3]}, which no clip had" in describe_methods(fewer)
    assert "INCOMPLETE" not in results.caption
    assert "INCOMPLETE: this report lacks slow" in replace(results, lacking=["slow"]).caption

    results.models["model"].metrics["subset"] = 6
    whole = results.audit.model_copy(update={"subset": None})
    test = External("", [], "cpu", {"torch": "2"}, [])
    elsewhere = replace(results, audit=whole, external=test)
    assert "SUBSET MODEL" in elsewhere.caption
    assert "SUBSET MODEL" in describe_methods(elsewhere)


def test_a_collapsed_model_is_marked_in_its_row(tmp_path):
    answers = {
        "fine": sometimes_wrong,
        "flat": lambda tests: tests.fold.map(LEVELS.__getitem__),
        "once": lambda tests: tests.label.mask(tests.fold == 0, LEVELS[0]),
        "nearly": lambda tests: np.where(tests.duplicated("fold"), LEVELS[0], LEVELS[1]),
    }
    ((table, _),) = comparison_tables(results_of(dataset(tmp_path), answers))
    assert [row[0] for row in table[2:]] == [
        "fine",
        "flat (collapsed: one answer)",
        "once (collapsed in 1 of 3 fits)",
        "nearly (nearly collapsed: one answer for 96% of clips)",
    ]
    scores = dataset(tmp_path / "scores", range(40), continuous=True)
    answers = {
        "timid": lambda tests: 20 + tests.label.astype(float) / 10,
        "flat": lambda tests: 20 + tests.fold + tests.label.astype(float) / 1e4,
    }
    models = results_of(scores, answers).models.values()
    assert [model.collapse for model in models] == ["", "collapsed: one answer"]


@pytest.mark.parametrize("is_score", [False, True])
def test_nothing_is_clipped_on_a_desktop_or_a_phone(tmp_path, open_page, monkeypatch, is_score):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    settings = (
        {"labels": range(-500, 3000, 77), "continuous": True}
        if is_score
        else {"label_order": LEVELS}
    )
    found = dataset(tmp_path / "clips", **settings)
    results = results_of(found, {LONG: sometimes_wrong}, np.linspace(0, 1, 96))
    model = results.models[LONG]
    model.description["trained_on"]["training"] |= {"penalties": [1e6], "select_by": "auc"}
    model.description["members"] = [{"chosen": {"penalty": 1e6}}] * 3
    curves = {"train_loss": [1.791758], "validation_loss": 1.791759, "validation_auc": 0.77}
    results.models[LONG] = replace(model, curves=pd.DataFrame(curves))
    files = report_files([results])
    kinds = [f"predictions-{LONG[:50]}"] if is_score else ["calibration", f"confusion-{LONG[:50]}"]
    for kind in ["comparison", "subjects", "groups-glasses", *kinds]:
        assert files[f"figures/{kind}.pdf"].startswith(b"%PDF")
        ink = np.array(Image.open(io.BytesIO(files[f"figures/{kind}.png"])).convert("L")) < 255
        assert ink.any()
        assert ink[1:-1, 1:-1].sum() == ink.sum()
    page = files["report.html"].decode().replace("<details>", "<details open>")
    assert ("#1 is <bdi>集中</bdi>" in page) == (">#1</text>" in page) == (not is_score)
    assert (">AUC</text>" in page) == (not is_score)
    assert ">(56 test clips)</text>" in page
    assert "+1.79" not in page
    assert "at an L2 penalty of 1e+06." in page

    widths = 1200, 970, 700, 360
    frames = "".join(
        f'<iframe width={width} scrolling=no srcdoc="{html.escape(page)}"></iframe>'
        for width in widths
    )
    script = """onload = () => document.body.textContent = [0, 1, 2, 3].map(n => {
        const all = [...frames[n].document.querySelectorAll("html, table, td, th, p, h4, svg")];
        const isOut = e => e.getBoundingClientRect().right > frames[n].innerWidth
            || (e.tagName != "svg" && e.scrollWidth > e.clientWidth + 1);
        return `${frames[n].innerWidth}: ${all.filter(isOut).length} of ${all.length};`;
    })"""
    (tmp_path / "sizes.html").write_text(f'<meta charset="utf-8">{frames}<script>{script}</script>')
    counts = re.findall(r"(\d+): (\d+) of \d{3,};", open_page(tmp_path / "sizes.html"))
    assert counts == [(str(width), "0") for width in widths]


def test_an_installed_font_draws_a_script_that_matplotlib_s_lacks(tmp_path, monkeypatch):
    font, glyphs = FontBuilder(1000), [".notdef", "first", "second"]
    font.setupGlyphOrder(glyphs)
    font.setupCharacterMap({ord("集"): "first", ord("中"): "second"})
    font.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader()
    font.setupNameTable({"familyName": "Two Letters", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "two.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "two.ttf")])
    lettering = Lettering(["Отвлечён", "集中", "सतर्क"])
    assert (lettering.families, lettering.key) == (["DejaVu Sans", "Two Letters"], {"सतर्क": "#1"})
    assert [lettering(name, 5) for name in ("集中集中", "सतर्क", "ab cde")] == [
        "集中\n集中",
        "#1",
        "ab\ncde",
    ]


def test_a_name_stays_text_in_markdown_and_latex():
    rows = [["Model"], ["a|<b>&\\input{c}"]]
    assert r"| a\|\<b>&\\input{c} |" in as_markdown(rows, "")
    assert r"a|<b>\&\textbackslash{}input\{c\} \\" in as_latex(rows, "")
