"""Keeps content writes within GitHub's limits, with results ahead of progress."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import TypeAdapter

from devloop.concurrency import finish_in_thread
from devloop.github.settings import Pace
from devloop.store import files

_MINUTE_S, _HOUR_S = 60, 3600
_TIMES = TypeAdapter(list[float])


class Postponed(Exception):
    """A write that can wait has no turn now. It was not sent."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"for {seconds:.0f} seconds")
        self.seconds = seconds


def seconds_until_room(writes: Sequence[float], now: float, pace: Pace, share: float = 1) -> float:
    """Give the wait until one more write keeps the last minute and hour within that share of their limits."""
    times = sorted(writes)
    limits = {_MINUTE_S: pace.writes_per_minute, _HOUR_S: pace.writes_per_hour}
    allowed = {span: max(1, int(limit * share)) for span, limit in limits.items()}
    return max([0, *(times[-most] + span - now for span, most in allowed.items() if len(times) >= most)])


class Pacer:
    """Keeps one line of writes for all installations, since GitHub doesn't say whom it counts them against."""

    def __init__(self, pace: Pace, clock: Callable[[], float], ledger: Path | None) -> None:
        self._pace = pace
        self._clock = clock
        self._ledger = ledger
        self._ended: list[float] = []  # GitHub may have counted a write as late as its reply
        self._in_flight = 0
        self._last_start = -math.inf
        self._line = asyncio.Lock()
        self._in_line = 0
        self._loaded = False

    @asynccontextmanager
    async def turn(self, *, can_wait: bool = False) -> AsyncIterator[None]:
        """Wait for a write's turn. Writes start in order, and one that hangs holds up no other.

        One that can wait never queues, so it is in nobody's way and is never sent stale: it raises Postponed.
        """
        if can_wait and self._in_line:
            raise Postponed(self._in_line * self._pace.write_gap_s + self._pace.gather_s)
        self._in_line += 1
        try:
            async with self._line:
                await self._wait_for_room(can_wait)
                self._last_start, self._in_flight = self._clock(), self._in_flight + 1
        finally:
            self._in_line -= 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._ended.append(self._clock())

    async def _wait_for_room(self, can_wait: bool) -> None:
        if not self._loaded:
            self._ended, self._loaded = await asyncio.to_thread(self._load), True
        if can_wait and (wait := self._until_room(share=0.5)):
            raise Postponed(wait)
        if (gap := self._last_start + self._pace.write_gap_s - self._clock()) > 0:
            await self._pace.sleep(min(gap, self._pace.write_gap_s))  # the clock may have been set back
        while wait := self._until_room():
            await self._pace.sleep(wait)
        await self._save()

    def _until_room(self, share: float = 1) -> float:
        now = self._clock()
        self._ended = [at for at in self._ended if at > now - _HOUR_S]
        return seconds_until_room([*self._ended, *[now] * self._in_flight], now, self._pace, share)

    async def _save(self) -> None:
        """Record a write beforehand, so that no crash loses it. One with no reply counts as late as it can end."""
        if self._ledger:
            unanswered = [self._clock() + self._pace.timeout_s] * (self._in_flight + 1)
            await finish_in_thread(files.replace, self._ledger, _TIMES.dump_json([*self._ended, *unanswered]))

    def _load(self) -> list[float]:
        if not (self._ledger and self._ledger.exists()):
            return []
        return [min(at, self._clock()) for at in _TIMES.validate_json(self._ledger.read_bytes())]
