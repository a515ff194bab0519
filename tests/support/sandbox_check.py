"""A pytest plugin that tries the sandbox once, in place of each engine's trial at its start.

Where it can't start, as inside another sandbox, tests that may need it are skipped with the reason. Many would else
wait minutes for a build. `test_it_starts_on_this_machine` then fails, so such a run is never green.
"""

import asyncio
from unittest.mock import AsyncMock

import pytest

from devloop.api import EnvironmentFault
from devloop.sandbox.sandbox import Sandbox

_NOT_ABOUT_THE_TRIAL = {"engine", "github", "publish", "web"}  # folders of tests


@pytest.fixture(scope="session")
def sandbox_fault(tmp_path_factory):
    try:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(Sandbox({}, tmp_path_factory.mktemp("cache")).check())
    except EnvironmentFault as fault:
        return str(fault)
    return None


@pytest.fixture(autouse=True)
def _sandbox_was_tried(request, sandbox_fault, monkeypatch):
    if sandbox_fault and ("cache_dir" in request.fixturenames or request.node.get_closest_marker("extended")):
        pytest.skip(sandbox_fault)
    if request.path.relative_to(request.config.rootpath).parts[1] in _NOT_ABOUT_THE_TRIAL:
        monkeypatch.setattr(Sandbox, "check", AsyncMock())
