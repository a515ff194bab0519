"""Puts the parts together, which happens nowhere else."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from devloop.agents.pool import SessionPool
from devloop.api import Backend, hookimpl
from devloop.cli.backends import built_in_backends, check_usable, one_of, role_backends
from devloop.cli.settings import Settings, check_role_names
from devloop.cli.worker import remote_jobs
from devloop.engine.engine import Engine, closing_sessions
from devloop.engine.plugins import load_plugins
from devloop.engine.prompts import Prompts
from devloop.engine.services import Options, Services
from devloop.environments.environments import Environments
from devloop.environments.policy import InstallPolicy
from devloop.github.state.thread_index import forget_threads
from devloop.migration.folders import migrate
from devloop.migration.stack import MigratedStack
from devloop.sandbox.sandbox import Sandbox, job_slots
from devloop.store.data_dir import DataDir
from devloop_plugins import commands, recipes, roles, stacks, triage_policy

if TYPE_CHECKING:
    from devloop.workers.remote import RemoteJobs

log = structlog.get_logger()


class _Backends:
    def __init__(self, backends: Sequence[Backend]) -> None:
        self._backends = backends

    @hookimpl
    def devloop_backends(self) -> Sequence[Backend]:
        return self._backends


def assemble(
    backend: Backend,
    cache_dir: Path,
    options: Options,
    *,
    isolated: bool = True,
    plugins: Sequence[object] = (),
    remote: "RemoteJobs | None" = None,
    outside: Sequence[Backend] = (),
    max_jobs: int | None = None,
    install_policy: InstallPolicy | None = None,
) -> Services:
    loaded = load_plugins([roles, stacks, recipes, triage_policy, commands, _Backends([backend, *outside])], plugins)
    slots = job_slots(max_jobs, remote=remote is not None)
    sandbox = Sandbox(isolated=isolated, remote=remote)
    rules = list(loaded.recipe_rules.values())
    environments = Environments(cache_dir, rules, isolated=isolated, policy=install_policy, slots=slots, remote=remote)
    prompts = Prompts(plugins=loaded.prompt_folders)
    return Services(loaded, sandbox, environments, options, prompts, migrated_stack=MigratedStack())


def services_for(settings: Settings, *, model_needed: bool = True) -> Services:
    """Builds the engine's services from the settings.

    `/status` or `/abandon` needs no model, so without `model_needed` a lack of one shows only if it is asked.
    """
    options = Options(
        settings.budgets,
        settings.daily_token_cap,
        settings.require_approval,
        settings.max_active_projects,
        recovery=settings.recovery,
        review=settings.review,
    )
    builtin, *outside = built_in_backends(settings)
    isolated, remote = settings.sandbox != "none", remote_jobs(settings)
    services = assemble(
        builtin,
        settings.cache_dir,
        options,
        isolated=isolated,
        remote=remote,
        outside=outside,
        max_jobs=settings.max_jobs,
        install_policy=settings.install_policy,
    )
    check_role_names(settings, services.plugins.all_roles)
    called = services.plugins.all_roles if settings.review else services.plugins.roles
    chosen = role_backends(settings, services.plugins.backends, called)
    policy = one_of("triage_policy", settings.triage_policy, list(services.plugins.triage_policies), "policies")
    if model_needed:
        for role, name in chosen.items():
            check_usable(services.plugins.backends[name], role, settings)
    return replace(
        services,
        options=replace(options, role_backends=chosen, triage_policy=policy),
        prompts=Prompts(settings.prompts_dir, services.plugins.prompt_folders),
        sessions=SessionPool(settings.max_agent_processes),
    )


@asynccontextmanager
async def running_engine(data_dir: Path, services: Services) -> AsyncIterator[Engine]:
    await services.sandbox.check()
    engine = Engine(DataDir(data_dir), services)
    for problem in await migrate(engine.data):
        log.error("a project was left as it is", cause=problem)
    engine.on_deletion(partial(forget_threads, engine.data_path))
    async with closing_sessions(engine), engine.running():
        yield engine
