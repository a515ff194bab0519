import pytest

from devloop.sandbox.sandbox import Sandbox
from tests.stacks.examples import STACKS


@pytest.fixture
def sandbox(cache_dir):
    return Sandbox(STACKS, cache_dir)


@pytest.fixture(params=[True, False], ids=["isolated", "bare"])
def either_sandbox(request, cache_dir):
    return Sandbox(STACKS, cache_dir, isolated=request.param)
