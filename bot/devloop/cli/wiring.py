"""The one place where the parts are put together."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from devloop.agents.builtin import BuiltinBackend
from devloop.api import Backend, ProviderError, Session, SessionSpec, UsageError, hookimpl
from devloop.cli.choices import allowed_models, choose_models
from devloop.cli.settings import Settings
from devloop.engine.engine import Engine
from devloop.engine.plugins import load_plugins
from devloop.engine.prompts import Prompts
from devloop.engine.sessions import closing_sessions
from devloop.engine.workshop import Options, Parts
from devloop.sandbox.sandbox import Remote, Sandbox
from devloop.store.data_dir import DataDir
from devloop_plugins import commands, roles, stacks, triage_policy


class _Backends:
    def __init__(self, builtin: Backend) -> None:
        self._builtin = builtin

    @hookimpl
    def devloop_backends(self) -> list[Backend]:
        return [self._builtin]


@dataclass(frozen=True)
class _NoModel:
    cause: str
    name: str = "builtin"

    async def open(self, spec: SessionSpec) -> Session:
        raise ProviderError(self.cause)


def assemble(
    backend: Backend,
    cache_dir: Path,
    options: Options,
    *,
    isolated: bool = True,
    plugins: Sequence[object] = (),
    remote: Remote | None = None,
) -> Parts:
    loaded = load_plugins([roles, stacks, triage_policy, commands, _Backends(backend)], plugins)
    return Parts(loaded, Sandbox(loaded.stacks, cache_dir, isolated=isolated, remote=remote), options)


def parts_for(settings: Settings, *, model_needed: bool = True) -> Parts:
    """`/status` or `/abandon` needs no model, so without `model_needed` a lack of one shows only if it is asked."""
    try:
        backend: Backend = BuiltinBackend(choose_models(settings), on_request=allowed_models(settings))
    except UsageError as lack:
        if model_needed:
            raise
        backend = _NoModel(str(lack))
    options = Options(
        settings.budgets,
        settings.daily_token_cap,
        settings.require_approval,
        settings.max_active_projects,
        recovery=settings.recovery,
    )
    parts = assemble(backend, settings.cache_dir, options, isolated=settings.sandbox != "none")
    return replace(parts, prompts=Prompts(settings.prompts_dir))


@asynccontextmanager
async def running_engine(data_dir: Path, parts: Parts) -> AsyncIterator[Engine]:
    await parts.sandbox.check()
    engine = Engine(DataDir(data_dir), parts)
    async with closing_sessions(engine), engine.running():
        yield engine
