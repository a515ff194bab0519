"""Work that is repeated until it succeeds: one task per key, and none while there is nothing to do."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

import structlog

from devloop.github.errors import Refused, Unavailable
from devloop.github.settings import Pace

K = TypeVar("K")

log = structlog.get_logger()


class Workers(Generic[K]):
    """`work` may return a number of seconds after which it wants to run again, if nothing wakes it sooner."""

    def __init__(self, name: str, work: Callable[[K], Awaitable[float | None]], pace: Pace, rest_s: float = 0) -> None:
        self._name = name
        self._work = work
        self._pace = pace
        self._rest_s = rest_s
        self._tasks: dict[K, asyncio.Task[None]] = {}
        self._alarms: dict[K, asyncio.Event] = {}
        self._closed = False

    def wake(self, key: K) -> None:
        if self._closed:
            return
        self._alarms.setdefault(key, asyncio.Event()).set()
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._serve(key))

    def busy(self, key: K | None = None) -> list[asyncio.Task[None]]:
        return [task for its_key, task in self._tasks.items() if key in (None, its_key)]

    async def close(self) -> None:
        self._closed = True
        for task in (tasks := self.busy()):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, key: K) -> None:
        alarm, again = self._alarms[key], None
        while alarm.is_set() or again is not None:
            with suppress(TimeoutError):
                async with asyncio.timeout(again):
                    await alarm.wait()
            alarm.clear()
            again = await self._until_done(key)
            await asyncio.sleep(self._rest_s)
        del self._tasks[key], self._alarms[key]

    async def _until_done(self, key: K) -> float | None:
        delay = self._pace.first_retry_s
        while True:
            try:
                return await self._work(key)
            except (Unavailable, Refused) as error:
                log.warning("github.will_retry", work=self._name, key=key, cause=str(error), in_s=delay)
            except Exception:
                log.exception("github.failed", work=self._name, key=key, in_s=delay)
            await asyncio.sleep(delay)
            delay = min(delay * 2, self._pace.longest_retry_s)
