"""The files of a report, by their paths in its folder."""

import re
import sys
from collections.abc import Iterable

from engagement.datasets.names import printable
from engagement.evaluation.report.figures import draw_figures
from engagement.evaluation.report.methods import describe_methods
from engagement.evaluation.report.page import render_page
from engagement.evaluation.report.results import Results
from engagement.evaluation.report.table import (
    as_latex,
    as_markdown,
    comparison_tables,
    plain_markdown,
)

FIGURES = "figures"


def endings(targets: list[Results]) -> dict[str, str]:
    """What each target adds to the names of its files. The first adds nothing."""
    names = [results.target for results in targets]
    return {names[0]: ""} | _file_words(names[1:])


def report_files(targets: list[Results]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    by_target = endings(targets)
    for results in targets:
        ending, tables, figures = (
            by_target[results.target],
            comparison_tables(results),
            draw_figures(results),
        )
        others = {name: f"report{own}.html" for name, own in by_target.items() if own != ending}
        texts = {
            f"report{ending}.html": render_page(results, figures, others),
            f"comparison{ending}.md": "\n".join(as_markdown(*table) for table in tables),
            f"comparison{ending}.tex": "\n".join(as_latex(*table) for table in tables),
            f"methods{ending}.md": plain_markdown(describe_methods(results)) + "\n",
        }
        words = _file_words(drawing.of for drawing in figures.drawings if drawing.of)
        for drawing in figures.drawings:
            stem = f"{FIGURES}/{drawing.kind}{words.get(drawing.of, '')}{ending}"
            files |= {f"{stem}.{suffix}": content for suffix, content in drawing.files.items()}
        if figures.key:
            key = [f"{number} is {printable(name)}" for name, number in figures.key.items()]
            texts[f"{FIGURES}/key{ending}.txt"] = "\n".join([*key, ""])
            print(
                f"No installed font can draw some names, so in the figures {', '.join(key)}. "
                "Install a font for their script, such as Noto, and write the report again.",
                file=sys.stderr,
            )
        files |= {name: text.encode() for name, text in texts.items()}
    return files


def may_name_people(file: str) -> bool:
    """For one of `report_files`. A group's values can be names, and the key repeats them."""
    return file.endswith(".html") or file.startswith((f"{FIGURES}/groups-", f"{FIGURES}/key"))


def _file_words(names: Iterable[str]) -> dict[str, str]:
    """For each name, an ending that is safe in a file's name, and unlike the others in any case."""
    words: dict[str, str] = {}
    for name in dict.fromkeys(names):
        word = "-" + (re.sub(r"\W+", "_", name).strip("_")[:50] or "_")
        while word.casefold() in map(str.casefold, words.values()):
            word += "_"
        words[name] = word
    return words
