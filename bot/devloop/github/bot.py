"""The GitHub side of DevLoop: webhooks in, the projects' state out."""

import asyncio
import time
from collections.abc import Mapping
from typing import Self

import aiohttp
import jwt

from devloop.engine.engine import Engine
from devloop.github.client import Client, Clock, app_jwt
from devloop.github.intake import Intake
from devloop.github.publisher import Publisher
from devloop.github.reconciler import Reconciler
from devloop.github.settings import AppSettings, Pace
from devloop.github.spool import Spool
from devloop.github.transport import Transport
from devloop.github.webhook import check_signature, read_delivery
from devloop.github.workers import Workers
from devloop.records.errors import UsageError
from devloop.records.logs import Event


class GitHubBot:
    """Enter it inside a running engine. It takes up whatever an earlier run left undone."""

    def __init__(
        self, settings: AppSettings, engine: Engine, *, pace: Pace | None = None, clock: Clock = time.time
    ) -> None:
        self._settings = settings
        self._engine = engine
        self._pace = pace or Pace()
        self._clock = clock
        self._spool = Spool(engine.data.path / "github" / "deliveries")

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(_check, self._settings)
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=self._pace.timeout_s))
        self._assemble(
            Client(
                Transport(self._session, self._settings.api_url),
                self._settings,
                self._pace,
                self._clock,
                self._engine.data.path / "github" / "writes.json",
            )
        )
        self._engine.subscribe(self._on_event)
        for project_id in await asyncio.to_thread(self._engine.data.project_ids):
            self._mirror(project_id)
        for issue_id in await asyncio.to_thread(self._spool.issues_waiting):
            self._intakes.wake(issue_id)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(self._intakes.close(), self._pushes.close(), self._threads.close())
        await self._session.close()

    async def receive(self, headers: Mapping[str, str], body: bytes) -> None:
        """Take a webhook; it is on disk when this returns. Raises BadSignature or BadDelivery."""
        check_signature(headers, body, self._settings.webhook_secret)
        if delivery := read_delivery(headers, body):
            await asyncio.to_thread(self._spool.add, delivery)
            self._intakes.wake(delivery.event.issue.id)

    async def handed_over(self) -> None:
        """Wait until every delivery so far has reached the engine, or has been held or dropped."""
        while busy := self._intakes.busy():
            await asyncio.wait(busy)

    async def caught_up(self, project_id: str | None = None) -> None:
        """Wait until GitHub shows all there now is to show of a project, or of all. It doesn't wait for the engine."""
        while busy := [*self._intakes.busy(), *self._pushes.busy(project_id), *self._threads.busy(project_id)]:
            await asyncio.wait(busy)

    def _assemble(self, client: Client) -> None:
        engine, pace = self._engine, self._pace
        self._threads = Workers("thread", Reconciler(engine, client, pace).reconcile, pace, pace.gather_s)
        self._publisher = Publisher(engine, client, pace, on_change=self._threads.wake)
        self._pushes = Workers("push", self._publisher.publish, pace, pace.gather_s)
        intake = Intake(engine, client, self._spool, self._settings.accounts, on_change=self._mirror)
        self._intakes = Workers("intake", intake.drain, pace)

    def _on_event(self, event: Event) -> None:
        if event.name == "project.resume_requested":
            self._publisher.try_again(event.project_id)
        self._mirror(event.project_id)

    def _mirror(self, project_id: str) -> None:
        self._pushes.wake(project_id)
        self._threads.wake(project_id)


def _check(settings: AppSettings) -> None:
    if not settings.webhook_secret:
        raise UsageError("The GitHub App needs a webhook secret. Set DEVLOOP_GITHUB_WEBHOOK_SECRET.")
    try:
        app_jwt(settings, time.time())
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):  # which one depends on what the text is instead
        raise UsageError(
            "The GitHub App's private key can't be used. "
            "Set DEVLOOP_GITHUB_PRIVATE_KEY_PATH to the .pem file that GitHub generated."
        ) from None
