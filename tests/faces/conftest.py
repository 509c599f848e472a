import cv2
import pytest

from engagement.faces.haar import HaarDetector
from engagement.faces.mtcnn import MtcnnDetector
from engagement.faces.settings import HaarSettings, MtcnnSettings


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in a worker. Threads only slow work this small."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield
    cv2.setNumThreads(before)


@pytest.fixture(scope="session")
def haar():
    return HaarDetector(HaarSettings())


@pytest.fixture(scope="session")
def mtcnn():
    return MtcnnDetector(MtcnnSettings())


@pytest.fixture(params=["haar", "mtcnn"])
def detector(request):
    return request.getfixturevalue(request.param)
