"""Holds `devloop worker`, and the coordinator's way to its workers.

Temporal is imported only once it has an address.
"""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn

import structlog

from devloop.cli.process import run_until_signal
from devloop.cli.settings import Settings, load_settings, variable
from devloop.engine.disk_space import with_disk_space
from devloop.environments.environments import Environments
from devloop.product.objects import ObjectStore
from devloop.records.errors import EnvironmentFault, UsageError
from devloop.records.integration.job import PlayJob
from devloop.sandbox.sandbox import Sandbox, job_slots
from devloop.workers.server import Server, parse_address

if TYPE_CHECKING:
    from devloop.workers.remote import RemoteJobs

log = structlog.get_logger()

_TIDY_EVERY_S = 3600
_COORDINATORS_SECRETS = (
    *("anthropic_api_key", "openai_api_key", "api_token"),
    *("github_private_key_path", "github_webhook_secret"),
)


def remote_jobs(settings: Settings) -> "RemoteJobs | None":
    if not settings.temporal_address:
        return None
    server = _server(settings)
    from devloop.workers.remote import RemoteJobs

    return RemoteJobs(server)


def run_worker(jobs: int | None) -> None:
    settings = load_settings()
    server, slots = _server(settings), jobs or len(os.sched_getaffinity(0))
    from devloop.workers.protocol import Job, Result
    from devloop.workers.repositories import Repositories
    from devloop.workers.worker import JobWorker

    sandbox, environments = _runners(settings, slots)

    async def run(store: ObjectStore, job: Job) -> Result:
        running = environments.play(store, job) if isinstance(job, PlayJob) else environments.run(store, job)
        result: Result = await with_disk_space(settings.cache_dir, running)
        return result

    async def work() -> None:
        _warn_of_secrets(settings)
        await sandbox.check()
        repositories = Repositories(settings.cache_dir, run)
        tidying = asyncio.create_task(_tidy([sandbox.clean_up, environments.clean_up, repositories.clean_up]))
        try:
            await JobWorker(server, repositories, slots).run()
        finally:
            tidying.cancel()

    run_until_signal(work(), log_level=logging.INFO, log_format=settings.log_format)


def _server(settings: Settings) -> Server:
    if not settings.temporal_address:
        raise UsageError("A worker takes its jobs from Temporal. Set DEVLOOP_TEMPORAL_ADDRESS, such as 127.0.0.1:7233.")
    address, asks_for_tls = parse_address(settings.temporal_address)
    if not find_spec("temporalio"):
        raise UsageError(
            "DEVLOOP_TEMPORAL_ADDRESS is set, but DevLoop was installed without the `temporal` extra. "
            'In its checkout, run: pip install ".[temporal]"'
        )
    key = settings.temporal_api_key.get_secret_value().strip() if settings.temporal_api_key else None
    tls = settings.temporal_tls or asks_for_tls
    return Server(address, settings.temporal_namespace, settings.temporal_task_queue, key, tls)


def _runners(settings: Settings, jobs: int) -> tuple[Sandbox, Environments]:
    from devloop.engine.plugins import load_plugins
    from devloop_plugins import recipes

    try:
        settings.cache_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"DEVLOOP_CACHE_DIR can't be made: {error}") from error
    loaded, isolated, slots = load_plugins([recipes]), settings.sandbox != "none", job_slots(jobs)
    rules, policy = list(loaded.recipe_rules.values()), settings.install_policy
    return (
        Sandbox(isolated=isolated),
        Environments(settings.cache_dir, rules, isolated=isolated, policy=policy, slots=slots),
    )


def _warn_of_secrets(settings: Settings) -> None:
    if held := [variable(name) for name in _COORDINATORS_SECRETS if getattr(settings, name)]:
        log.warning("A worker has no use for these secrets. Keep them off its machine", settings=", ".join(held))


async def _tidy(clean_ups: Sequence[Callable[[datetime], Awaitable[None]]]) -> NoReturn:
    """Cleans up the cache now and then, since a worker has no nightly clean-up."""
    while True:
        for clean_up in clean_ups:
            try:
                await clean_up(datetime.now(UTC))
            except (OSError, EnvironmentFault) as error:
                log.warning("Old packages and folders could not be removed", cause=str(error))
        await asyncio.sleep(_TIDY_EVERY_S)
