"""Decides when a model request may go out: in its turn, within the budget, and after a pause if the last one failed."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import structlog

from devloop.api import Meter
from devloop.concurrency import FairShare

log = structlog.get_logger()

Sleep = Callable[[float], Awaitable[object]]

MAX_REQUESTS_IN_FLIGHT = 16
PATIENCE_S = 900


@dataclass(frozen=True)
class Pacing:
    patience_s: float = PATIENCE_S  # with a provider that is unavailable
    sleep: Sleep = asyncio.sleep
    slots: FairShare = field(default_factory=lambda: FairShare(MAX_REQUESTS_IN_FLIGHT))

    @asynccontextmanager
    async def turn(self, meter: Meter) -> AsyncIterator[None]:
        """Waits until a request may go out. Raises BudgetSpent."""
        with meter.waiting():
            await self.slots.acquire()
        try:
            await meter.admit()
            yield
        finally:
            self.slots.release()

    async def back_off(self, meter: Meter, delay_s: float, trouble: str) -> None:
        log.warning("model request failed", trouble=trouble, retry_in_s=delay_s)
        await meter.stream(f"{trouble}\nTrying again in {delay_s:g} s.\n")
        with meter.waiting():
            await self.sleep(delay_s)
