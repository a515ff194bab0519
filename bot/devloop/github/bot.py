"""The GitHub side of DevLoop: webhooks in, the projects' state out."""

import asyncio
import math
import time
import uuid
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Self

import aiohttp
import structlog

from devloop.concurrency import finish_in_thread
from devloop.engine.engine import Engine
from devloop.github.api.client import Client, Clock
from devloop.github.api.errors import Refused, Unavailable
from devloop.github.api.link import ORIGIN
from devloop.github.api.retry_loop import Parked, RetryLoop
from devloop.github.api.transport import Transport
from devloop.github.inbound.dispatch import Callbacks, Dispatcher
from devloop.github.inbound.link_keeper import LinkKeeper
from devloop.github.inbound.missed import Missed
from devloop.github.inbound.spool import Arrivals, Spool
from devloop.github.inbound.webhook import check_signature, identify, read_delivery
from devloop.github.mirror.reconciler import Reconciler
from devloop.github.push.publisher import Publisher
from devloop.github.settings import AppSettings, Limits, Pace
from devloop.records.errors import UsageError
from devloop.records.logs import Event
from devloop.records.messages import Message

log = structlog.get_logger()

_READ_AT_ONCE_BYTES = 100_000  # less work than handing it to a thread
_FIRST_LOOKS, _LOOKS_PER_S = 100, 40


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
        self.settings = settings
        self._engine = engine
        self._limits = limits or Limits()
        self._pace = pace or Pace()
        self._clock = clock
        self._deliveries = engine.data.path / "github" / "deliveries"
        self._spool = Spool(self._deliveries)

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(_check, self.settings)
        self._arrivals = await asyncio.to_thread(Arrivals, self._deliveries / "arrivals", self._sort_arrivals)
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=self._pace.timeout_s))
        self._assemble(
            Client(
                Transport(self._session, self.settings.api_url),
                self.settings,
                self._pace,
                self._clock,
                self._engine.data.path / "github" / "writes.json",
            )
        )
        self._engine.subscribe(self._on_event)
        self._engine.before_each_round(self._publisher.before_round)
        self._may_have_missed = await asyncio.to_thread(self._missed.begin)
        for lane in await asyncio.to_thread(self._spool.lanes_waiting):
            self._intakes.wake(lane)
        for chore in (self._sorting, self._sweeps, self._review):
            chore.wake(None)
        return self

    async def __aexit__(self, *_: object) -> None:
        all_workers = (self._review, self._sweeps, self._sorting, self._intakes, self._pushes, self._threads)
        await asyncio.gather(*(workers.close() for workers in all_workers))
        await self._arrivals.close()
        await self._session.close()

    async def receive(self, headers: Mapping[str, str], body: bytes) -> None:
        """Take a webhook; it is on disk when this returns. Raises BadSignature or BadDelivery."""
        check_signature(headers, body, self.settings.webhook_secret)
        await self._take(*identify(headers), body)

    async def forget_deliveries(self, now: datetime) -> None:
        """Those too old to be sent again, unless they still wait."""
        await finish_in_thread(self._spool.forget_old, now.timestamp())

    async def handed_over(self) -> None:
        """Wait until every delivery so far has reached the engine, or has been held or dropped."""
        while busy := self._busy_on_the_way_in():
            await asyncio.wait(busy)

    async def caught_up(self, project_id: str | None = None) -> None:
        """Wait until GitHub shows all there now is to show of a project, or of all. It doesn't wait for the engine."""
        while busy := [
            *self._busy_on_the_way_in(),
            *self._review.busy(),
            *self._pushes.busy(project_id),
            *self._threads.busy(project_id),
        ]:
            await asyncio.wait(busy)

    def _busy_on_the_way_in(self) -> list[asyncio.Task[None]]:
        return [*self._sweeps.busy(), *self._sorting.busy(), *self._intakes.busy()]

    def _assemble(self, client: Client) -> None:
        engine, pace = self._engine, self._pace
        self._reconciler = Reconciler(engine, client, pace)
        self._threads = RetryLoop("thread", self._reconciler.reconcile, pace, pace.gather_s)
        self._publisher = Publisher(engine, client, pace, self._threads.wake, lambda key: self._pushes.wake(key))
        self._pushes: RetryLoop[str] = RetryLoop("push", self._publisher.publish, pace, pace.gather_s)
        self._review: RetryLoop[None] = RetryLoop("review", self._look_at_all, pace)
        self._assemble_way_in(client)

    async def _tell_visibility(self, project_id: str, private: bool) -> None:
        text, now = "private" if private else "public", self._engine.services.clock()
        message = Message(id=f"visibility-{uuid.uuid4()}", kind="visibility", author="GitHub", text=text, at=now)
        await self._engine.send(project_id, message)

    def _assemble_way_in(self, client: Client) -> None:
        data, pace = self._engine.data, self._pace
        link_keeper = LinkKeeper(
            data, client, self.settings.accounts, on_move=self._look_again, on_visibility=self._tell_visibility
        )
        callbacks = Callbacks(
            self._mirror, self._look_again, self._publisher.remote_changed, lambda lane: self._intakes.wake(lane)
        )
        intake = Dispatcher(self._engine, client, self._spool, link_keeper, self._limits, pace, callbacks)
        self._intakes: RetryLoop[str] = RetryLoop("intake", intake.drain, pace)
        self._sorting: RetryLoop[None] = RetryLoop(
            "arrivals", lambda _: self._arrivals.sort_into(self._spool, self._intakes.wake), pace
        )
        self._missed = Missed(client, self._spool, data.path / "github" / "checked.json", self._take)
        self._sweeps: RetryLoop[None] = RetryLoop("sweep", self._sweep, pace)

    async def _take(self, delivery_id: str, name: str, body: bytes) -> None:
        read = partial(read_delivery, delivery_id, name, body)
        if delivery := read() if len(body) <= _READ_AT_ONCE_BYTES else await asyncio.to_thread(read):
            await self._arrivals.add(delivery)
        self._missed.saw(delivery_id)

    def _sort_arrivals(self) -> None:
        self._sorting.wake(None)

    async def _sweep(self, _: None) -> None:
        """Nobody waits for it to succeed: what it can't fetch now, it fetches next time."""
        if sorting := self._sorting.busy():  # until then the spool doesn't know all that has arrived
            await asyncio.wait(sorting)
        if self._may_have_missed:
            try:
                await self._missed.fetch()
            except (Unavailable, Refused) as error:
                log.warning("github.deliveries_not_listed", cause=str(error))
        self._may_have_missed = True
        raise Parked(self._pace.sweep_gap_s)

    async def _look_at_all(self, _: None) -> None:
        """An earlier run may have left any mirror behind, but most likely that of a project that changed late."""
        linked = [entry for entry in self._engine.catalog if entry.origin == ORIGIN]
        for place, entry in enumerate(sorted(linked, key=lambda entry: -(entry.rested_ns or math.inf))):
            if place >= _FIRST_LOOKS:
                await asyncio.sleep(1 / _LOOKS_PER_S)
            self._mirror(entry.id)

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
