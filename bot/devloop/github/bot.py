"""The GitHub side of DevLoop: webhooks in, the projects' state out."""

import asyncio
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Self

import aiohttp
import structlog

from devloop.engine.engine import Engine
from devloop.github.addresses import Addresses
from devloop.github.client import Client, Clock
from devloop.github.errors import Refused, Unavailable
from devloop.github.intake import Cues, Intake
from devloop.github.missed import Missed
from devloop.github.publisher import Publisher
from devloop.github.reconciler import Reconciler
from devloop.github.settings import AppSettings, Limits, Pace
from devloop.github.spool import Spool
from devloop.github.transport import Transport
from devloop.github.webhook import check_signature, identify, read_delivery
from devloop.github.workers import Parked, Workers
from devloop.records.errors import UsageError
from devloop.records.logs import Event

log = structlog.get_logger()


class GitHubBot:
    """Enter it inside a running engine. It takes up whatever an earlier run left undone."""

    def __init__(
        self,
        settings: AppSettings,
        engine: Engine,
        *,
        limits: Limits | None = None,
        pace: Pace | None = None,
        clock: Clock = time.time,
    ) -> None:
        self._settings = settings
        self._engine = engine
        self._limits = limits or Limits()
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
        self._engine.before_each_round(self._publisher.before_round)
        self._may_have_missed = await asyncio.to_thread(self._missed.begin)
        await self._wake_all()
        self._sweeps.wake(None)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(self._sweeps.close(), self._intakes.close(), self._pushes.close(), self._threads.close())
        await self._session.close()

    async def receive(self, headers: Mapping[str, str], body: bytes) -> None:
        """Take a webhook; it is on disk when this returns. Raises BadSignature or BadDelivery."""
        check_signature(headers, body, self._settings.webhook_secret)
        await self._take(*identify(headers), body)

    async def forget_deliveries(self, now: datetime) -> None:
        """Those too old to be sent again, unless they still wait."""
        await asyncio.to_thread(self._spool.forget_old, now.timestamp())

    async def handed_over(self) -> None:
        """Wait until every delivery so far has reached the engine, or has been held or dropped."""
        while busy := [*self._sweeps.busy(), *self._intakes.busy()]:
            await asyncio.wait(busy)

    async def caught_up(self, project_id: str | None = None) -> None:
        """Wait until GitHub shows all there now is to show of a project, or of all. It doesn't wait for the engine."""
        while busy := [
            *self._sweeps.busy(),
            *self._intakes.busy(),
            *self._pushes.busy(project_id),
            *self._threads.busy(project_id),
        ]:
            await asyncio.wait(busy)

    def _assemble(self, client: Client) -> None:
        engine, pace = self._engine, self._pace
        self._reconciler = Reconciler(engine, client, pace)
        self._threads = Workers("thread", self._reconciler.reconcile, pace, pace.gather_s)
        self._publisher = Publisher(engine, client, pace, self._threads.wake, lambda key: self._pushes.wake(key))
        self._pushes: Workers[str] = Workers("push", self._publisher.publish, pace, pace.gather_s)
        self._assemble_way_in(client)

    def _assemble_way_in(self, client: Client) -> None:
        data, pace = self._engine.data, self._pace
        addresses = Addresses(data, client, self._settings.accounts, on_move=self._look_again)
        cues = Cues(
            self._mirror, self._look_again, self._publisher.remote_changed, lambda lane: self._intakes.wake(lane)
        )
        intake = Intake(self._engine, client, self._spool, addresses, self._limits, pace, cues)
        self._intakes: Workers[str] = Workers("intake", intake.drain, pace)
        self._missed = Missed(client, self._spool, data.path / "github" / "checked.json", self._take)
        self._sweeps: Workers[None] = Workers("sweep", self._sweep, pace)

    async def _take(self, delivery_id: str, name: str, body: bytes) -> None:
        if delivery := await asyncio.to_thread(read_delivery, delivery_id, name, body):
            await asyncio.to_thread(self._spool.add, delivery)
            self._intakes.wake(delivery.lane)
        self._missed.saw(delivery_id)

    async def _sweep(self, _: None) -> None:
        """Nobody waits for it to succeed: what it can't fetch now, it fetches next time."""
        if self._may_have_missed:
            try:
                await self._missed.fetch()
            except (Unavailable, Refused) as error:
                log.warning("github.deliveries_not_listed", cause=str(error))
        self._may_have_missed = True
        raise Parked(self._pace.sweep_gap_s)

    async def _wake_all(self) -> None:
        for project_id in await asyncio.to_thread(self._engine.data.project_ids):
            self._mirror(project_id)
        for lane in await asyncio.to_thread(self._spool.lanes_waiting):
            self._intakes.wake(lane)

    def _look_again(self, project_id: str) -> None:
        self._reconciler.look_again(project_id)
        self._mirror(project_id)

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
    if not settings.key_can_sign():
        raise UsageError(
            "The GitHub App's private key can't be used. "
            "Set DEVLOOP_GITHUB_PRIVATE_KEY_PATH to the .pem file that GitHub generated."
        )
