import pytest

from devloop.sandbox.sandbox import Sandbox
from tests.stacks.examples import STACKS


@pytest.fixture(scope="session")
def package_cache(tmp_path_factory, worker_id):
    """One for all of a run's workers."""
    base = tmp_path_factory.getbasetemp()
    return (base if worker_id == "master" else base.parent) / "package-cache"


@pytest.fixture
def sandbox(package_cache):
    return Sandbox(STACKS, package_cache)


@pytest.fixture(params=[True, False], ids=["isolated", "bare"])
def either_sandbox(request, package_cache):
    return Sandbox(STACKS, package_cache, isolated=request.param)
