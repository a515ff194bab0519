"""A pytest plugin that tries the sandbox once, in place of each engine's trial at its start.

Where it can't start, as inside another sandbox, tests that may need it are skipped with the reason. Many would else
wait minutes for a build. `tests/test_machine.py` then fails, so such a run is never green.
"""

import asyncio
from unittest.mock import AsyncMock

import pytest

from devloop.api import EnvironmentFault
from devloop.sandbox.sandbox import Sandbox

# Folders and files of tests.
_ABOUT_THE_SANDBOX = {"sandbox", "environments", "product", "crashes", "acp", "test_workspace_tools.py"}
_NOT_ABOUT_THE_TRIAL = {"engine", "github", "publish", "web"}


@pytest.fixture(scope="session")
def sandbox_fault(tmp_path_factory):
    try:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(Sandbox().check())
    except EnvironmentFault as fault:
        return str(fault)
    return None


@pytest.fixture(autouse=True)
def _sandbox_was_tried(request, sandbox_fault, monkeypatch):
    folders = set(request.path.relative_to(request.config.rootpath).parts)
    needs_it = folders & _ABOUT_THE_SANDBOX or "cache_dir" in request.fixturenames
    if sandbox_fault and (needs_it or request.node.get_closest_marker("extended")):
        pytest.skip(sandbox_fault)
    if folders & _NOT_ABOUT_THE_TRIAL:
        monkeypatch.setattr(Sandbox, "check", AsyncMock())
