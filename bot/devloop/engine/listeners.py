"""Tells listeners of events and of coming rounds. No listener can harm a project, or hold it up for long."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import structlog

from devloop.api import Listener
from devloop.concurrency import uninterrupted
from devloop.records.logs import Event

log = structlog.get_logger()

_TIMEOUT_S = 10


class Listeners:
    def __init__(self, plugins: Sequence[Listener]) -> None:
        self._queues = [(listener, asyncio.Queue[Event]()) for listener in plugins]
        self._callbacks: list[Callable[[Event], None]] = [queue.put_nowait for _, queue in self._queues]
        self._round_hooks: list[Callable[[str], Awaitable[None]]] = []

    def add_round_hook(self, hook: Callable[[str], Awaitable[None]]) -> None:
        self._round_hooks.append(hook)

    async def before_round(self, project_id: str) -> None:
        for hook in self._round_hooks:
            try:
                async with asyncio.timeout(_TIMEOUT_S):
                    await hook(project_id)
            except Exception:
                log.exception("a look for people's commits failed")

    def subscribe(self, callback: Callable[[Event], None]) -> None:
        self._callbacks.append(callback)

    def publish(self, event: Event) -> None:
        for callback in self._callbacks:
            try:
                callback(event)
            except Exception:
                log.exception("a subscriber failed", event_name=event.name)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        feeds = [asyncio.create_task(_feed(listener, queue)) for listener, queue in self._queues]
        try:
            yield
        finally:  # a signal comes as a cancellation, and listeners are owed its events too
            await uninterrupted(self._finish(feeds))

    async def _finish(self, feeds: Sequence[asyncio.Task[None]]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT_S):
                await asyncio.gather(*(queue.join() for _, queue in self._queues))
        for feed in feeds:
            feed.cancel()


async def _feed(listener: Listener, queue: asyncio.Queue[Event]) -> None:
    while True:
        event = await queue.get()
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                await listener.on_event(event)
        except Exception:
            log.exception("a listener failed", listener=listener.name, event_name=event.name)
        queue.task_done()
