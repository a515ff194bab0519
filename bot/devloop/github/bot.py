"""Puts the GitHub side together: webhooks come in, and the projects' state goes out."""

import asyncio
import math
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from typing import Self

import aiohttp
import structlog

from devloop.concurrency import finish_in_thread, uninterrupted
from devloop.github.api.client import Client, Clock
from devloop.github.api.errors import Refused, Unavailable
from devloop.github.api.link import ORIGIN
from devloop.github.api.retry_loop import RetryLater, RetryLoop
from devloop.github.api.transport import Transport
from devloop.github.ci.watch import CiWatch
from devloop.github.inbound.dispatch import Callbacks, Dispatcher
from devloop.github.inbound.link_keeper import LinkKeeper
from devloop.github.inbound.missed import Missed
from devloop.github.inbound.old_closings import catch_up_on_closing
from devloop.github.inbound.operator import OperatorRequests
from devloop.github.inbound.spool import Spool
from devloop.github.inbound.webhook import Delivery, check_signature, identify, read_delivery
from devloop.github.mirror.reconciler import Reconciler
from devloop.github.push.publisher import Publisher
from devloop.github.push.source import GitHubSource
from devloop.github.settings import AppSettings, Limits, Pace
from devloop.projects import Projects
from devloop.records.errors import UsageError
from devloop.records.logs import Event
from devloop.records.messages import Message

log = structlog.get_logger()

_READ_AT_ONCE_BYTES = 100_000  # less work than handing it to a thread
_NOTHING_TO_PUSH = ("agent.", "unit.", "project.usage")  # most events
_FIRST_LOOKS, _LOOKS_PER_S = 100, 40


class GitHubBot:
    """Serves one GitHub App, and takes up what an earlier run left undone. Enter it inside a running engine."""

    def __init__(
        self,
        settings: AppSettings,
        engine: Projects,
        *,
        limits: Limits | None = None,
        pace: Pace | None = None,
        clock: Clock = time.time,
    ) -> None:
        self.settings = settings
        self._projects = engine
        self._limits = limits or Limits()
        self._pace = pace or Pace()
        self._clock = clock
        self._folder = engine.data_path / "github"

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(_check, self.settings)
        self._spool = await finish_in_thread(Spool, self._folder / "deliveries")
        # One thread keeps deliveries in order, and no answer to GitHub waits behind git.
        self._spool_thread = ThreadPoolExecutor(1)
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=self._pace.timeout_s))
        transport = Transport(self._session, self.settings.api_url)
        client = Client(transport, self.settings, self._pace, self._clock, self._folder / "writes.json")
        self._assemble_outbound(client)
        self._assemble_inbound(client)
        self._projects.add_source(ORIGIN, GitHubSource(self._projects, client, self._pace))
        self._projects.subscribe(self._on_event)
        self._projects.before_each_round(self._publisher.before_round)
        for loop in (self._closings, self._threads, self._pushes, self._checks):
            self._projects.on_deletion(loop.forget)
        self._may_have_missed = await asyncio.to_thread(self._missed.begin)
        for queue in await asyncio.to_thread(self._spool.queues_waiting):
            self._dispatches.wake(queue)
        self._sweeps.wake(None)
        self._review.wake(None)
        return self

    async def __aexit__(self, *_: object) -> None:
        loops = (
            self._review,
            self._closings,
            self._sweeps,
            self._dispatches,
            self._pushes,
            self._checks,
            self._threads,
        )
        await asyncio.gather(*(loop.close() for loop in loops))
        self._publisher.close()
        await finish_in_thread(self._spool_thread.shutdown)
        await finish_in_thread(self._spool.close)
        await self._session.close()

    async def receive(self, headers: Mapping[str, str], body: bytes) -> None:
        """Take a webhook; it is on disk when this returns. Raises BadSignature or BadDelivery."""
        check_signature(headers, body, self.settings.webhook_secret)
        await self._take(*identify(headers), body)

    async def forget_deliveries(self, now: datetime) -> None:
        """Delete the deliveries that are too old to be sent again, unless they still wait."""
        await finish_in_thread(self._spool.forget_old, now.timestamp())

    async def handed_over(self) -> None:
        """Wait until every delivery so far has reached the engine, or has been held or dropped."""
        while busy := self._busy_inbound():
            await asyncio.wait(busy)

    async def caught_up(self, project_id: str | None = None) -> None:
        """Wait until GitHub shows all there now is to show of a project, or of all. It doesn't wait for the engine."""
        while busy := [
            *self._busy_inbound(),
            *self._review.busy(),
            *self._closings.busy(project_id),
            *self._pushes.busy(project_id),
            *self._checks.busy(project_id),
            *self._threads.busy(project_id),
        ]:
            await asyncio.wait(busy)

    def _busy_inbound(self) -> list[asyncio.Task[None]]:
        return [*self._sweeps.busy(), *self._dispatches.busy()]

    def _assemble_outbound(self, client: Client) -> None:
        projects, pace = self._projects, self._pace
        self._reconciler = Reconciler(projects, client, pace)
        self._threads = RetryLoop("thread", self._reconciler.reconcile, pace, pace.gather_s)
        self._ci = CiWatch(projects, client, pace)
        self._checks = RetryLoop("ci", self._ci.look, pace, pace.gather_s)
        self._publisher = Publisher(projects, client, pace, self._after_push, lambda key: self._pushes.wake(key))
        self._pushes: RetryLoop[str] = RetryLoop("push", self._publisher.publish, pace, pace.gather_s)
        self._review: RetryLoop[None] = RetryLoop("review", self._look_at_all, pace)

    def _assemble_inbound(self, client: Client) -> None:
        projects, pace = self._projects, self._pace
        link_keeper = LinkKeeper(
            projects, client, self.settings.accounts, on_move=self._look_again, on_visibility=self._tell_visibility
        )
        callbacks = Callbacks(
            self._mirror,
            self._look_again,
            self._publisher.remote_changed,
            lambda queue: self._dispatches.wake(queue),
            self._checked,
        )
        dispatcher = Dispatcher(projects, client, self._spool, link_keeper, self._limits, pace, callbacks)
        self._dispatches: RetryLoop[str] = RetryLoop("intake", dispatcher.drain, pace)
        self.operator = OperatorRequests(projects, client, link_keeper, self._limits)
        self._missed = Missed(client, self._spool, self._folder / "checked.json", self._take)
        self._sweeps: RetryLoop[None] = RetryLoop("sweep", self._sweep, pace)
        self._closings = RetryLoop[str]("closing", partial(catch_up_on_closing, projects, client, link_keeper), pace)

    async def _tell_visibility(self, project_id: str, private: bool) -> None:
        text, now = "private" if private else "public", self._projects.now()
        message = Message(id=f"visibility-{uuid.uuid4()}", kind="visibility", author="GitHub", text=text, at=now)
        await self._projects.send(project_id, message)

    async def _take(self, delivery_id: str, name: str, body: bytes) -> None:
        read = partial(read_delivery, delivery_id, name, body)
        if delivery := read() if len(body) <= _READ_AT_ONCE_BYTES else await asyncio.to_thread(read):
            await uninterrupted(self._store(delivery))  # what is stored must be handled, even if the caller has gone
        self._missed.saw(delivery_id)

    async def _store(self, delivery: Delivery) -> None:
        try:
            if writing := await asyncio.wrap_future(self._spool_thread.submit(self._spool.add, delivery)):
                await asyncio.wrap_future(writing)
        finally:  # if it failed, later ones may have been waiting behind it
            self._dispatches.wake(delivery.queue)

    async def _sweep(self, _: None) -> None:
        """Fetch missed deliveries. Nobody waits for it to succeed: what it can't fetch now, it fetches next time."""
        if self._may_have_missed:
            try:
                await self._missed.fetch()
            except (Unavailable, Refused) as error:
                log.warning("github.deliveries_not_listed", cause=str(error))
        self._may_have_missed = True
        raise RetryLater(self._pace.sweep_gap_s)

    async def _look_at_all(self, _: None) -> None:
        """Bring every mirror up to date, beginning with the projects that changed last and so most likely lag."""
        linked = [entry for entry in self._projects.newest(self._projects.count()) if entry.origin == ORIGIN]
        for place, entry in enumerate(sorted(linked, key=lambda entry: -(entry.idle_since_ns or math.inf))):
            if place >= _FIRST_LOOKS:
                await asyncio.sleep(1 / _LOOKS_PER_S)
            self._closings.wake(entry.id)
            self._checks.wake(entry.id)
            self._mirror(entry.id)

    def _after_push(self, project_id: str) -> None:
        self._checks.wake(project_id)
        self._threads.wake(project_id)

    async def _checked(self, project_id: str) -> None:
        await self._ci.note_news(project_id)
        self._checks.wake(project_id)

    def _look_again(self, project_id: str) -> None:
        self._reconciler.look_again(project_id)
        self._mirror(project_id)

    def _on_event(self, event: Event) -> None:
        if event.name == "project.resume_requested":
            self._publisher.try_again(event.project_id)
        if not event.name.startswith(_NOTHING_TO_PUSH):
            self._pushes.wake(event.project_id)
        self._threads.wake(event.project_id)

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
