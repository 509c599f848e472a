import os
import shutil
import signal
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

# Tests run side by side, and none may follow the user's own cluster, cache or project.
for name in ("ENGAGEMENT_SCHEDULER", "ENGAGEMENT_CACHE", "DVC_ROOT"):
    os.environ.pop(name, None)
# Without its bytecode, every stage would compile this package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ |= {"OMP_NUM_THREADS": "1", "ENGAGEMENT_WORKERS": "1", "DVC_NO_ANALYTICS": "1"}
os.environ.setdefault("ENGAGEMENT_DEVICE", "cpu")
os.environ.setdefault("ENGAGEMENT_PRECISION", "float32")

# A script's background jobs inherit an ignored Ctrl-C, which the stages under test must receive.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """One worker builds the shared project at once, while the other runs tests that need none."""
    waiting = [item for item in items if "built" in item.fixturenames]
    others = [item for item in items if "built" not in item.fixturenames]
    items[:] = waiting[:1] + others + waiting[1:]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and item.config.getoption("markexpr") != "gpu":
        pytest.skip("`make gpu` runs this")


@pytest.fixture(scope="session")
def real_videos():
    """The folder of real videos. Once it is named, a missing file fails rather than skips."""
    folder = os.environ.get("ENGAGEMENT_TEST_VIDEOS")
    if not folder:
        pytest.skip("ENGAGEMENT_TEST_VIDEOS does not name a folder of real videos")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def task_file():
    """Face Landmarker's weights, which the tests never download."""
    folder = os.environ.get("ENGAGEMENT_TEST_WEIGHTS")
    if not folder:
        pytest.skip("ENGAGEMENT_TEST_WEIGHTS does not name a folder of weights")
    return Path(folder).resolve() / "face_landmarker.task"


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all of pytest's worker processes."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(autouse=True)
def _own_cache(shared_folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared_folder / "cache"))


@pytest.fixture(scope="session")
def built(shared_folder):
    """A small project after `dvc repro` and a commit. Tests only read it."""
    from tests.projects import Project, make_small_project

    folder = shared_folder / "built"
    with FileLock(shared_folder / "built.lock"):
        if not (shared_folder / "built.done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            project = make_small_project(folder, shared_folder / "dataset")
            project.repro()
            project.commit()
            (shared_folder / "built.done").touch()
    return Project(folder)


@pytest.fixture
def project(built, tmp_path):
    """A copy of that project, with its own copy of the videos."""
    yield built.copy(tmp_path / "project")
    shutil.rmtree(tmp_path)
