"""The table of steps is current, and a step's fingerprint covers all that it can run."""

import json
from pathlib import Path

import grimp
import pytest

from engagement.runtime.files import hash_source
from engagement.store.fingerprints import (
    PACKAGE,
    STEPS,
    TABLE,
    hash_step,
    hash_step_verbatim,
    step_of,
    with_steps_run,
)
from tests.released.steps import ANSWERS, agree, answers, versions_to_raise

# These only call the step that a stage asks for, which then counts in that stage's fingerprint.
DISPATCHERS = {
    "__init__.py",
    "pipeline/params.py",
    "pipeline/stage.py",
    "pipeline/stages/dataset.py",
    "pipeline/stages/streams.py",
    "streams/stream.py",
}


def test_the_table_is_current():
    rows = json.loads(TABLE.read_text()).items()
    hashes = {step: (row["sha256"], row["verbatim"]) for step, row in rows}
    assert hashes == {s: (hash_step(s), hash_step_verbatim(s)) for s in STEPS}, "Run `make steps`."


def test_every_step_gives_its_released_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / ".cache"))
    released = json.loads(ANSWERS.read_text())
    assert not [
        step for step, found in answers(tmp_path).items() if not agree(found, released[step])
    ]


@pytest.mark.parametrize(
    ("edited", "differing", "raised"),
    [
        ("decode", "", ""),
        ("core haar", "follow haar", "follow haar"),
        ("decode train", "decode haar timm", "decode"),
        ("", "onnx timm", "onnx"),
    ],
)
def test_a_version_rises_only_with_new_answers(edited, differing, raised):
    assert versions_to_raise(set(edited.split()), set(differing.split())) == set(raised.split())


def test_no_file_imports_code_that_its_fingerprint_lacks():
    def path_of(module):
        path = Path(*module.split(".")[1:])
        return str(path / "__init__.py" if (PACKAGE / path).is_dir() else f"{path}.py")

    graph = grimp.build_graph("engagement", cache_dir=None)
    for module in graph.modules:
        path = path_of(module)
        if path not in DISPATCHERS and step_of(path) != "commands":
            imported = map(path_of, graph.find_modules_directly_imported_by(module))
            # The names of output files, and warnings, decide nothing that is in them.
            harmless = {"recordings/files.py", "recordings/attendance.py"}
            if path in ("datasets/sources/face_tables.py", "pipeline/stages/people.py"):
                harmless.add("datasets/names.py")  # They take only wording from there.
            steps = {step_of(other) for other in imported if other not in harmless}
            assert steps <= with_steps_run([step_of(path)]), path


def test_only_logic_changes_a_hash():
    def hashed(text):
        return hash_source("a.py", text.encode())

    assert hashed('def f(a):\n    """Words."""\n    return (a,  1)  # more') == hashed(
        "def f(a): return a, 1"
    )
    different = [
        "a = 0",
        "a = False",
        "a = None",
        "a = ''",
        "a = []",
        "a = '0'",
        "a = 0.0",
        "a = (",
    ]
    different += ["f(1, 23)", "f(12, 3)", "{**a, 'b': c}", "{'b': a, **c}", "a[1:]", "a[:1]"]
    assert len(set(map(hashed, different))) == len(different)
