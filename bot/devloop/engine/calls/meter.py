"""Holds one call to its budgets: tokens and dollars before each request, and a clock that stops while it waits."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import UTC, date

from devloop.concurrency import stop_all, uninterrupted
from devloop.records import events
from devloop.records.amounts import format_dollars
from devloop.records.errors import AgentTimeout, BudgetSpent, CostBudgetSpent, DailyCapReached
from devloop.records.roles.agent_state import CallKey, agent_key
from devloop.records.state.progress import DaySpend
from devloop.records.state.project import USUAL_CACHE_SHARE, Usage
from devloop.records.text import trimmed
from devloop.store.ledger import Ledger
from devloop.store.project_store import ProjectStore
from devloop.store.step import Step

STREAM_DELAY_S = 0.25  # the longest that streamed text waits to be stored and shown


class WallClock:
    def __init__(self, limit_s: float) -> None:
        self._limit_s = self._left_s = limit_s
        self._timeout: asyncio.Timeout | None = None
        self._waiters = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        timeout = asyncio.timeout(self._limit_s)
        try:
            async with timeout as self._timeout:
                yield
        except TimeoutError:
            if timeout.expired():
                raise AgentTimeout(f"the call ran out of its {self._limit_s:g} seconds") from None
            raise
        finally:
            self._timeout = None

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._count_waiter(+1)
        try:
            yield
        finally:
            self._count_waiter(-1)

    def _count_waiter(self, change: int) -> None:
        self._waiters += change
        if self._timeout is None or self._timeout.expired():
            return
        now = asyncio.get_running_loop().time()
        if (deadline := self._timeout.when()) is not None:
            self._left_s = deadline - now
        self._timeout.reschedule(None if self._waiters else now + self._left_s)


class CallMeter:
    """Counts what one call spends, and passes on what it says."""

    def __init__(self, store: ProjectStore, ledger: Ledger, daily_cap: int, call: CallKey, clock: WallClock) -> None:
        self._store = store
        self._ledger = ledger
        self._daily_cap = daily_cap
        self._has_text = asyncio.Event()
        self._call = call
        self._with_usage: list[tuple[Usage, Callable[[Step], None]]] = []
        self.waiting = clock.stopped
        self.tokens = 0

    async def admit(self) -> None:
        spent = await asyncio.to_thread(self._ledger.spent, _today(self._store))
        project, cap = self._store.state.project, self._daily_cap
        if project.token_used >= project.token_budget:
            raise BudgetSpent(f"{project.token_used:,} of the project's {project.token_budget:,} tokens are used")
        if (cost := project.total_usage.cost_usd) >= project.cost_budget_usd:
            raise CostBudgetSpent(f"${cost:,.2f} of the project's {format_dollars(project.cost_budget_usd)} is spent")
        if spent >= cap:
            raise DailyCapReached(f"this account has used {spent:,} tokens today, and its daily cap is {cap:,}")

    def when_recorded(self, usage: Usage, write: Callable[[Step], None]) -> None:
        """Has `write` join the step that counts this very usage, so that a crash leaves both or neither."""
        self._with_usage.append((usage, write))

    async def record(self, usage: Usage, *besides: Callable[[Step], None]) -> None:
        besides += tuple(write for its, write in self._with_usage if its is usage)
        self._with_usage = [(its, write) for its, write in self._with_usage if its is not usage]
        if "discounted_tokens" not in usage.model_fields_set:  # a plugin's back end may know no prices
            usage = usage.with_cache_at(USUAL_CACHE_SHARE)
        self.tokens += usage.tokens
        # What was spent must be counted, also if the call is being stopped.
        await uninterrupted(self._book(usage, besides))

    async def stream(self, chunk: str) -> None:
        self._store.emit_with_next_step(events.AgentStream(self._call.role, self._call.unit_id, trimmed(chunk, 4000)))
        self._has_text.set()

    @asynccontextmanager
    async def streaming(self) -> AsyncIterator[None]:
        """Stores streamed text in batches while the call runs. The step that ends the call takes the rest."""
        flusher = asyncio.create_task(self._flush_text())
        try:
            yield
        finally:
            await stop_all([flusher])

    async def report_outage(self, cause: str | None) -> None:
        key = agent_key(self._call.role, self._call.unit_id)
        if self._store.state.agents[key].outage == cause:
            return
        async with self._store.step() as step:
            step.put_agent(step.state.agents[key].but(outage=cause))
            step.emit(events.AgentOutage(self._call.role, self._call.unit_id, cause))

    async def _flush_text(self) -> None:
        while await self._has_text.wait():
            await asyncio.sleep(STREAM_DELAY_S)
            self._has_text.clear()
            with suppress(OSError):  # the call's next step says what is wrong with the disk
                async with self._store.step():
                    pass

    async def _book(self, usage: Usage, besides: Sequence[Callable[[Step], None]]) -> None:
        async with booking(self._store, self._ledger, agent_key(self._call.role, self._call.unit_id), usage) as step:
            for write in besides:
                write(step)


@asynccontextmanager
async def booking(store: ProjectStore, ledger: Ledger, key: str, usage: Usage) -> AsyncIterator[Step]:
    """Yields the step that counts an agent's usage. The day's count goes first, so a crash never leaves it short."""
    day = _today(store)
    await asyncio.to_thread(ledger.add, day, usage.tokens)
    async with store.step() as step:
        yield step
        project, last = step.state.project, step.state.progress.last_spend
        used, total = project.token_used + usage.tokens, project.usage.get(key, Usage()) + usage
        step.set_project(token_used=used, usage=project.usage | {key: total})
        step.set_progress(last_spend=DaySpend(day=day, tokens=(last.on(day) if last else 0) + usage.tokens))
        step.emit(events.ProjectUsage(agent=key, tokens=usage.tokens, token_used=used, cost_usd=usage.cost_usd))


def _today(store: ProjectStore) -> date:
    return store.clock().astimezone(UTC).date()
