import pytest

from devloop.product.checkouts import Checkouts
from devloop.product.objects import ObjectStore


@pytest.fixture
def store(tmp_path):
    return ObjectStore(tmp_path / "store.git")


@pytest.fixture
async def overlays(tmp_path):
    checkouts = Checkouts(tmp_path / "cache")
    if not await checkouts.has_overlays(tmp_path / "cache"):
        pytest.skip("overlays need bubblewrap 0.11 and Linux 5.11, and don't work on every file system")
    return checkouts


@pytest.fixture
def copies(tmp_path):
    return Checkouts(tmp_path / "cache", overlays=False)


@pytest.fixture(params=["overlays", "copies"])
def checkouts(request):
    return request.getfixturevalue(request.param)
