import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_videos():
    """The folder of real videos. Once it is named, a missing file fails rather than skips."""
    folder = os.environ.get("ENGAGEMENT_TEST_VIDEOS")
    if not folder:
        pytest.skip("ENGAGEMENT_TEST_VIDEOS does not name a folder of real videos")
    return Path(folder).resolve()
