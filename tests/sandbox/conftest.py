import pytest

from devloop.sandbox.sandbox import Sandbox


@pytest.fixture
def sandbox():
    return Sandbox()


@pytest.fixture(params=[True, False], ids=["bubblewrap", "none"])
def either_sandbox(request):
    return Sandbox(isolated=request.param)
