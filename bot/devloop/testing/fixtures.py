"""Offers pytest fixtures for a real engine, with real git and a real sandbox. Only the model is scripted, behind HTTP.

Load them with `pytest_plugins = ["devloop.testing.fixtures"]`, and pytest-asyncio's `asyncio_mode = "auto"`.
"""

from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.engine import Engine
from devloop.engine.prompts import Prompts
from devloop.engine.services import Options, Services
from devloop.environments.policy import InstallPolicy
from devloop.records.roles.agent_state import ROLES
from devloop.testing.in_process import with_in_process_runs
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script
from devloop.testing.stand_ins import StandIns


@pytest.fixture(scope="session")
def cache_dir(request: pytest.FixtureRequest) -> Path:
    """Gives a cache that keeps installed packages from run to run."""
    return request.config.cache.mkdir("packages")


@pytest.fixture
def script() -> Script:
    """Gives a script under which, unless it is changed, any requirement becomes the greeter and ships."""
    return Script()


@pytest.fixture
async def model(script: Script) -> AsyncIterator[ModelServer]:
    async with ModelServer(script) as server:
        yield server


@pytest.fixture
def options() -> Options:
    return Options()


@pytest.fixture
def stand_ins() -> StandIns:
    """Put these in `plugins` to build with no model and no sandbox."""
    return StandIns()


@pytest.fixture
def plugins() -> list[object]:
    """Gives no extra plugins. Override it to add plugins that are not installed."""
    return []


@pytest.fixture
def services(model: ModelServer, cache_dir: Path, options: Options, plugins: list[object], tmp_path: Path) -> Services:
    async def no_wait(_: float) -> None:
        pass

    backend = BuiltinBackend(defaultdict(model.choice, dict.fromkeys(ROLES, model.choice())), sleep=no_wait)
    assembled = assemble(backend, cache_dir, options, plugins=plugins, install_policy=InstallPolicy(is_shared=True))
    prompts = assembled.prompts if assembled.plugins.prompt_folders else _prompts()
    return with_in_process_runs(replace(assembled, prompts=prompts), tmp_path / "reports")


@pytest.fixture
async def engine(tmp_path: Path, services: Services) -> AsyncIterator[Engine]:
    async with running_engine(tmp_path / "data", services) as engine:
        yield engine


@cache
def _prompts() -> Prompts:
    """Share the prompts between tests, so that each is compiled once."""
    return Prompts()
