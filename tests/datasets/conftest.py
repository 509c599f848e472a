import pytest


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path_factory, monkeypatch):
    """A clone is a project, so the tests would otherwise use its data/cache."""
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path_factory.mktemp("cache")))
