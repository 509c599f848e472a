"""A report of the models that are finished, whatever the state of the others."""

from pathlib import Path

from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.pipeline.project.dvc import repro
from engagement.pipeline.project.status import read_status
from engagement.pipeline.stages.code import check_project
from engagement.pipeline.stages.report import write_report
from engagement.runtime.errors import UserError

# Apart from the `report` stage's folder, which a `dvc repro` in another terminal may be writing.
INTERIM = paths.REPORT.with_name("interim")


def report_finished(incomplete: Path = INTERIM) -> None:
    """DVC makes a report that lacks nothing. Any other is written to the folder `incomplete`."""
    params = Params()
    checked = check_project(params)
    status = read_status(params, checked)
    if not (stale := status.causes("report")):
        print(f"The full report is up to date: {paths.REPORT.absolute() / 'report.html'}")
        return
    if stale.keys() <= {"coverage", "report"}:
        repro("--single-item", "code", "coverage", "report")
        return
    finished = [name for name in checked.models if not status.is_stale(f"evaluate@{name}")]
    if not finished:
        raise UserError(
            "No model is scored with the present data, params and code. Run `dvc repro`, or "
            f"`dvc repro evaluate@{next(iter(checked.models))}` for the first model alone."
        )
    write_report(finished, incomplete)
    if others := [name for name in checked.models if name not in finished]:
        print(f"Left out, as unfinished or out of date: {', '.join(others)}")
