"""Repeats work until it succeeds, with one task per key, and none while there is nothing to do."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import structlog

from devloop.concurrency import stop_all
from devloop.github.api.errors import LockedOut, Refused, Unavailable
from devloop.github.settings import Pace
from devloop.store.data_dir import NoSuchProject

K = TypeVar("K")

log = structlog.get_logger()


class RetryLater(Exception):
    """All that can be done is done. What is left needs a person, and is worth another try after so many seconds."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"for {seconds:.0f} seconds")
        self.seconds = seconds


class RetryLoop(Generic[K]):
    """Runs `work` for a key when woken, and again after the number of seconds that it returns, if any.

    While GitHub is unavailable a key stays busy. After any other failure nobody waits for it, and it runs again when
    it is woken, or after a pause that grows.
    """

    def __init__(self, name: str, work: Callable[[K], Awaitable[float | None]], pace: Pace, rest_s: float = 0) -> None:
        self._name = name
        self._work = work
        self._pace = pace
        self._rest_s = rest_s
        self._tasks: dict[K, asyncio.Task[None]] = {}
        self._alarms: dict[K, asyncio.Event] = {}
        self._timers: dict[K, asyncio.Task[None]] = {}
        self._delays: dict[K, float] = {}  # after the last of some failures in a row
        self._closed = False

    def wake(self, key: K) -> None:
        if self._closed:
            return
        self._alarms.setdefault(key, asyncio.Event()).set()
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._serve(key))

    def busy(self, key: K | None = None) -> list[asyncio.Task[None]]:
        return [task for its_key, task in self._tasks.items() if key in (None, its_key)]

    async def forget(self, key: K) -> None:
        """Stops the work for a key that no longer exists."""
        await stop_all(tasks := [task for task in (self._tasks.get(key), self._timers.get(key)) if task])
        for by_key in (self._tasks, self._alarms, self._timers, self._delays) if tasks else ():
            by_key.pop(key, None)

    async def close(self) -> None:
        self._closed = True
        await stop_all([*self.busy(), *self._timers.values()])

    async def _serve(self, key: K) -> None:
        alarm, unfinished = self._alarms[key], False
        while (alarm.is_set() or unfinished) and not self._closed:
            await alarm.wait()
            alarm.clear()
            if timer := self._timers.pop(key, None):
                timer.cancel()
            unfinished = await self._run(key)
            await self._pace.sleep(self._rest_s)
        del self._tasks[key], self._alarms[key]

    async def _run(self, key: K) -> bool:
        """Run the work once, and say whether its key stays busy."""
        try:
            again = await self._work(key)
        except RetryLater as later:
            self._wake_after(key, later.seconds)
            return False
        except Exception as error:
            if isinstance(error, NoSuchProject) and error.project_id == key:
                return False  # it was deleted
            if self._closed:  # it has taken the cancellation's place
                raise asyncio.CancelledError from error
            return await self._back_off(key, error)
        self._delays.pop(key, None)
        if again is not None:
            self._wake_after(key, again)
        return again is not None

    async def _back_off(self, key: K, error: Exception) -> bool:
        doubled = 2 * self._delays[key] if key in self._delays else self._pace.first_retry_s
        delay = self._delays[key] = min(doubled, self._pace.longest_retry_s)
        if isinstance(error, Unavailable | Refused):
            log.warning("github.will_retry", work=self._name, key=key, cause=str(error), in_s=delay)
        else:
            log.error("github.failed", work=self._name, key=key, in_s=delay, exc_info=error)
        if isinstance(error, Unavailable) and not isinstance(error, LockedOut):
            await self._pace.sleep(delay)  # no news cuts this short: a running build has news all the time
            self.wake(key)
            return True
        self._wake_after(key, delay)
        return False

    def _wake_after(self, key: K, seconds: float) -> None:
        async def wake_later() -> None:
            await self._pace.sleep(seconds)
            del self._timers[key]
            self.wake(key)

        self._timers[key] = asyncio.create_task(wake_later())
