"""The one place where the parts are put together."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from devloop.agents.builtin import BuiltinBackend
from devloop.agents.choice import ModelChoice
from devloop.api import Backend, RoleName, hookimpl
from devloop.cli.settings import Settings
from devloop.engine.engine import Engine
from devloop.engine.plugins import load_plugins
from devloop.engine.workshop import Options, Parts
from devloop.sandbox.sandbox import Sandbox
from devloop.store.data_dir import DataDir
from devloop_plugins import commands, roles, triage_policy
from devloop_plugins.stacks import python


class _Backends:
    def __init__(self, builtin: Backend) -> None:
        self._builtin = builtin

    @hookimpl
    def devloop_backends(self) -> list[Backend]:
        return [self._builtin]


def assemble(
    backend: Backend, cache_dir: Path, options: Options, *, isolated: bool = True, plugins: Sequence[object] = ()
) -> Parts:
    loaded = load_plugins([roles, python, triage_policy, commands, _Backends(backend)], plugins)
    return Parts(loaded, Sandbox(loaded.stacks, cache_dir, isolated=isolated), options)


def parts_for(settings: Settings, models: Mapping[RoleName, ModelChoice]) -> Parts:
    options = Options(settings.budgets, settings.daily_token_cap, settings.require_approval)
    return assemble(BuiltinBackend(models), settings.cache_dir, options, isolated=settings.sandbox != "none")


@asynccontextmanager
async def running_engine(data_dir: Path, parts: Parts) -> AsyncIterator[Engine]:
    await parts.sandbox.check()
    async with Engine(DataDir(data_dir), parts).running() as engine:
        yield engine
