"""dvc.yaml, the stage scripts and the wheel agree with each other."""

import tomllib

from engagement.pipeline import paths
from engagement.pipeline.params import load_yaml
from engagement.pipeline.project.template import TEMPLATE
from tests.projects import REPOSITORY

STAGES = {
    name: stage.get("do", stage)
    for name, stage in load_yaml(REPOSITORY / "dvc.yaml")["stages"].items()
}


def test_every_script_is_a_stage():
    assert {path.stem for path in (REPOSITORY / "stages").glob("[a-z]*.py")} == set(STAGES)


def test_a_stage_depends_on_its_script_and_fingerprint_and_on_no_source():
    for name, stage in STAGES.items():
        assert f"stages/{name}.py" in stage["deps"]
        assert name == "code" or any(dep.startswith(f"data/code/{name}.") for dep in stage["deps"])
    assert "src/" not in (REPOSITORY / "dvc.yaml").read_text()


def test_a_stage_cannot_read_a_param_that_dvc_does_not_track_for_it(project):
    project.edit("dvc.yaml", "      - splits\n", "")
    project.add_clip()
    assert "This stage reads splits." in project.repro("index", fails=True).text


def test_the_code_and_dvc_agree_on_where_outputs_lie():
    outputs = [out for stage in STAGES.values() for out in stage["outs"]]
    outputs += list(STAGES["evaluate"]["metrics"][0])
    named = {path.as_posix() for name, path in vars(paths).items() if name.isupper()}
    untracked = {paths.PICTURES.as_posix(), paths.STUDIES.as_posix()}
    assert {out.split("/${")[0] for out in outputs} == named - untracked


def test_the_wheel_carries_the_files_of_a_project():
    build = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    included = build["targets"]["wheel"]["force-include"]
    assert included == {name: f"engagement/template/{name}" for name in TEMPLATE}
