"""Keeps and limits the sessions of all projects.

What is reused is the process or connection, never the conversation: each prompt is whole, so a history would only be
paid for again with every request.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime

import structlog

from devloop.api import Backend, Reusable, Session, SessionSpec
from devloop.records.roles.agent_state import agent_key

log = structlog.get_logger()

IN_PROCESS = "builtin"  # a session of any other back end is taken to hold a process


@dataclass(eq=False)
class Pooled:
    project_id: str
    agent: str
    backend: Backend
    model: str | None
    is_coder: bool  # at work in a draft
    id: str = field(default_factory=lambda: f"session-{secrets.token_hex(6)}")
    session: Session | None = None  # None while it is being opened
    idle_since: datetime | None = None
    closing: asyncio.Task[None] | None = None

    @property
    def holds_process(self) -> bool:
        return self.backend.name != IN_PROCESS


class SessionPool:
    def __init__(self, max_processes: int = 4) -> None:
        self._max_processes = max_processes
        self._live: list[Pooled] = []
        self._waiting: list[tuple[Pooled, asyncio.Future[None]]] = []

    @property
    def live(self) -> list[Pooled]:
        """Lists the sessions that are at work, idle or closing."""
        return list(self._live)

    @asynccontextmanager
    async def session(
        self, project_id: str, backend: Backend, spec: SessionSpec, clock: Callable[[], datetime]
    ) -> AsyncIterator[tuple[str, Session]]:
        """Lends a session and its id, for one ask. After a failure it is closed, since its state is anyone's guess."""
        call, is_coder = spec.call, spec.call.role == "coder" and spec.workspace is not None
        wanted = Pooled(project_id, agent_key(call.role, call.unit_id), backend, spec.model, is_coder)
        pooled = await self._reused(wanted, spec) or wanted
        try:
            if pooled.session is None:
                with spec.meter.waiting():
                    await self._find_room(pooled)
                pooled.session = await backend.open(spec)
            yield pooled.id, pooled.session
            # A process in a draft ends with its call: the engine is about to judge and move those files.
            if isinstance(pooled.session, Reusable) and not (pooled.holds_process and spec.workspace):
                pooled.idle_since = clock()
                self._let_in()
        finally:
            if pooled.idle_since is None:
                with spec.meter.waiting():
                    await self._close([pooled])

    def close_project(self, project_id: str) -> None:
        """Begins to close a project's idle sessions."""
        for pooled in self._idle():
            if pooled.project_id == project_id:
                self._retire(pooled)

    async def sweep(self, idle_since: datetime) -> None:
        await self._close(each for each in self._idle() if each.idle_since and each.idle_since <= idle_since)

    async def close(self) -> None:
        """Closes all sessions but those at work, which their calls close."""
        await self._close(each for each in self._live if each.idle_since or each.closing)

    async def _reused(self, wanted: Pooled, spec: SessionSpec) -> Pooled | None:
        key = (wanted.project_id, wanted.agent)
        if (kept := next((each for each in self._idle() if (each.project_id, each.agent) == key), None)) is None:
            return None
        kept.idle_since, taken = None, False
        suits = kept.backend is wanted.backend and kept.model == wanted.model and spec.call.mode != "retry"
        try:
            taken = suits and isinstance(kept.session, Reusable) and await kept.session.reuse(spec)
        finally:
            if not taken:
                self._retire(kept)
        return kept if taken else None

    async def _find_room(self, pooled: Pooled) -> None:
        place = (pooled, asyncio.get_running_loop().create_future())
        self._waiting.append(place)
        self._let_in()
        await place[1]

    def _let_in(self) -> None:
        """Admits waiting calls in the order of asking. Idle processes make way, the longest idle first."""
        short = 0
        for pooled, turn in self._waiting:
            if turn.done() or self._is_one_coder_too_many(pooled):
                continue
            if pooled.holds_process and sum(each.holds_process for each in self._live) >= self._max_processes:
                short += 1
            else:
                self._live.append(pooled)
                turn.set_result(None)
        self._waiting = [(pooled, turn) for pooled, turn in self._waiting if not turn.done()]
        short -= sum(each.holds_process for each in self._live if each.closing)
        for pooled in [each for each in self._idle() if each.holds_process][: max(short, 0)]:
            self._retire(pooled)

    def _is_one_coder_too_many(self, pooled: Pooled) -> bool:
        """Says whether this Coder would take the last place.

        A Coder waits for its Tester, so if Coders had every place, none of them would ever end.
        """
        coders = sum(each.is_coder and each.holds_process for each in self._live)
        return pooled.is_coder and pooled.holds_process and coders >= self._max_processes - 1

    def _idle(self) -> list[Pooled]:
        idle = [(each.idle_since, each) for each in self._live if each.idle_since and not each.closing]
        return [each for _, each in sorted(idle, key=lambda pair: pair[0])]

    async def _close(self, some: Iterable[Pooled]) -> None:
        """Closes sessions, which go on closing even if this is cancelled."""
        if closings := [self._retire(pooled) for pooled in list(some)]:
            await asyncio.wait(closings)

    def _retire(self, pooled: Pooled) -> asyncio.Task[None]:
        pooled.closing = pooled.closing or asyncio.create_task(self._end(pooled))
        return pooled.closing

    async def _end(self, pooled: Pooled) -> None:
        try:
            if pooled.session:
                await pooled.session.close()
        except Exception:
            log.exception("a session failed to close", backend=pooled.backend.name)
        finally:
            self._live = [each for each in self._live if each is not pooled]
            self._let_in()
