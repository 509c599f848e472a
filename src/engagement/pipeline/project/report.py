"""A report of the models that are finished, whatever the state of the others."""

from pathlib import Path

from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.pipeline.project.dvc import repro
from engagement.pipeline.project.status import read_status
from engagement.pipeline.stages.code import check_project
from engagement.pipeline.stages.report import INTERIM, remove_interim, write_report
from engagement.runtime.errors import UserError


def report_finished(incomplete: Path = INTERIM) -> None:
    """DVC makes a report that lacks nothing. Any other is written to the folder `incomplete`."""
    params = Params()
    checked = check_project(params)
    status = read_status(params, checked)
    if not (stale := status.causes("report")):
        remove_interim()
        print(f"The full report is up to date: {paths.REPORT.absolute() / 'report.html'}")
        return
    if stale.keys() <= {"coverage", "report"}:
        repro("--single-item", "code", "coverage", "report")
        remove_interim()  # DVC may have restored the report without running its stage
        return
    finished = [name for name in checked.models if not status.is_stale(f"evaluate@{name}")]
    if not finished:
        raise UserError(
            "No model is scored with the present data, params and code. Run `dvc repro`, or "
            f"`dvc repro evaluate@{next(iter(checked.models))}` for the first model alone."
        )
    others = [name for name in checked.models if name not in finished]
    write_report(finished, incomplete, others)
    if incomplete != INTERIM:
        remove_interim()
    if others:
        print(f"Left out, as unfinished or out of date: {', '.join(others)}")
