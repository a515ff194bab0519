"""Shares limits fairly among projects, and stops work so that none of it outlives what it was using."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Set by each project's task, and so known in all that it starts.
current_project: ContextVar[str] = ContextVar("current_project", default="")


class FairShare:
    """Is a semaphore whose next free place goes to the project that holds fewest, and among those in turn."""

    def __init__(self, limit: int) -> None:
        self._free = limit
        self._held = Counter[str]()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    async def acquire(self) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(current_project.get(), deque()).append(turn)
        self._hand_out()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # it had just been given a place
                self.release()
            raise

    def release(self) -> None:
        self._held -= Counter([current_project.get()])
        self._free += 1
        self._hand_out()

    async def __aenter__(self) -> None:
        await self.acquire()

    async def __aexit__(self, *_: object) -> None:
        self.release()

    def _hand_out(self) -> None:
        while self._free and self._waiting:
            project = min(self._waiting, key=self._held.__getitem__)
            turns = self._waiting.pop(project)
            if not (turn := turns.popleft()).cancelled():
                self._free -= 1
                self._held[project] += 1
                turn.set_result(None)
            if turns:
                self._waiting[project] = turns  # at the back


async def uninterrupted(work: Awaitable[T]) -> T:
    """Put off a cancellation until the work has ended. `asyncio.shield` would leave the work running."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:  # it goes before a failure of the work, which a caller might answer by trying again
        raise cancelled from task.exception()
    return task.result()


async def finish_in_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs blocking work that writes in a thread. A thread can't be cancelled, so it is waited for."""
    return await uninterrupted(asyncio.to_thread(work, *args, **kwargs))


async def stop_all(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel the tasks, and wait until they have cleaned up."""
    stopping = list(tasks)
    for task in stopping:
        task.cancel()
    await uninterrupted(asyncio.gather(*stopping, return_exceptions=True))
