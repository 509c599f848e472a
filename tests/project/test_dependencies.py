"""dvc.yaml lists exactly what each stage uses."""

import ast
import re
import tomllib

import pytest

from engagement.project import paths
from engagement.project.params import load_yaml
from engagement.project.template import PROJECT_FILES
from engagement.runtime.logic import imported_modules, reachable_modules, source_of
from tests.projects import REPOSITORY

STAGES = {
    name: stage.get("do", stage)
    for name, stage in load_yaml(REPOSITORY / "dvc.yaml")["stages"].items()
}
# These decide where work runs, where files lie and whether params are refused, but no result.
PLUMBING = ["engagement.runtime", "engagement.project"]
# A package may import those before it.
LAYERS = "runtime video storage datasets faces augmentation features models training"
LAYERS += " evaluation reporting inference"


def script(stage):
    return ast.parse((REPOSITORY / "stages" / f"{stage}.py").read_bytes())


def test_every_script_is_a_stage():
    assert {path.stem for path in (REPOSITORY / "stages").glob("[a-z]*.py")} == set(STAGES)


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_exactly_the_code_that_it_imports(stage):
    modules = reachable_modules(imported_modules(script(stage)), PLUMBING)
    imported = {source_of(module) for module in modules} | {REPOSITORY / f"stages/{stage}.py"}
    places = [REPOSITORY / dep for dep in STAGES[stage]["deps"] if re.match("src/|stages/", dep)]
    listed = {
        file
        for place in places
        for file in (place.rglob("*.py") if place.is_dir() else [place])
        if file.name != "__init__.py"
    }
    assert listed == imported


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_exactly_the_params_that_it_reads(stage):
    read = {
        re.sub(r"\{.*?\}", "*", ast.unparse(node.args[0]).removeprefix("f").strip("'"))
        for node in ast.walk(script(stage))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "read_param"
    }
    assert {re.sub(r"\$\{.*?\}", "*", key) for key in STAGES[stage].get("params", [])} == read


def test_only_scripts_read_the_params_that_decide_results():
    sources = (REPOSITORY / "src").rglob("*.py")
    readers = {path.name for path in sources if "read_param(" in path.read_text()}
    assert readers == {"params.py", "videos.py"}


def test_the_code_and_dvc_agree_on_where_outputs_lie():
    outputs = [out for stage in STAGES.values() for out in stage["outs"]]
    outputs += list(STAGES["evaluate"]["metrics"][0])
    named = {path.as_posix() for name, path in vars(paths).items() if name.isupper()}
    untracked = {paths.PICTURES.as_posix(), paths.STUDIES.as_posix()}
    assert {out.split("/${")[0] for out in outputs} == named - untracked


def test_imports_run_one_way():
    layers = LAYERS.split()
    for place, package in enumerate(layers):
        for path in (REPOSITORY / "src/engagement" / package).rglob("*.py"):
            used = {name.split(".")[1] for name in imported_modules(ast.parse(path.read_bytes()))}
            assert not used & set(layers[place + 1 :]), path


def test_the_wheel_carries_the_files_of_a_project():
    build = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    included = build["targets"]["wheel"]["force-include"]
    assert included == {name: f"engagement/template/{name}" for name in PROJECT_FILES}
