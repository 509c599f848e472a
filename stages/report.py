"""Compare the models, in one HTML page and as tables for a paper."""

from engagement.datasets.audit import Audit
from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.reporting.page import render_page
from engagement.reporting.results import read_results
from engagement.reporting.table import as_latex, as_markdown, comparison_table
from engagement.runtime.files import replace_folder, write_atomically
from engagement.storage.tables import read_table


def main() -> None:
    results = read_results(list(read_param("models", dict)))
    audit = Audit.model_validate_json(paths.AUDIT.read_bytes())
    coverage = read_table(paths.COVERAGE, numbers="clips|face_rate")
    table = comparison_table(results)
    files = {
        "report.html": render_page(results, audit, coverage),
        "comparison.md": as_markdown(table, results.caption),
        "comparison.tex": as_latex(table, results.caption),
    }
    with replace_folder(paths.REPORT) as folder:
        for name, text in files.items():
            write_atomically(folder / name, text.encode())
    print(f"{files['comparison.md']}\nThe full report is {paths.REPORT.absolute() / 'report.html'}")


if __name__ == "__main__":
    run_stage(main)
