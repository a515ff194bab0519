"""A real engine, with real git and a real sandbox. Only the model is scripted, behind its HTTP interface."""

from typing import get_args

import pytest
import structlog
from hypothesis import settings

from devloop.agents.builtin import BuiltinBackend
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.workshop import Options
from devloop.records.agent_state import RoleName
from devloop.testing.model_server import ModelServer
from tests.support.script import Script

pytest_plugins = ["tests.conformance.watch"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# The default renderer takes seconds to draw one traceback.
structlog.configure(processors=[structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)])


@pytest.fixture(scope="session")
def cache_dir(request):
    """Installed packages are kept from run to run."""
    return request.config.cache.mkdir("packages")


@pytest.fixture
def script():
    """With no change, any requirement becomes the greeter, and ships."""
    return Script()


@pytest.fixture
async def model(script):
    async with ModelServer(script) as server:
        yield server


@pytest.fixture
def options():
    return Options()


@pytest.fixture
def plugins():
    return []


@pytest.fixture
def parts(model, cache_dir, options, plugins):
    async def no_wait(_):
        pass

    backend = BuiltinBackend(dict.fromkeys(get_args(RoleName), model.choice()), sleep=no_wait)
    return assemble(backend, cache_dir, options, plugins=plugins)


@pytest.fixture
async def engine(tmp_path, parts):
    async with running_engine(tmp_path / "data", parts) as engine:
        yield engine
