"""Stopping work so that none of it outlives the lock, or the folder, that it was using."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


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
    """For blocking work that writes. A thread can't be cancelled, so it is waited for."""
    return await uninterrupted(asyncio.to_thread(work, *args, **kwargs))


async def stop_all(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel the tasks, and wait until they have cleaned up."""
    stopping = list(tasks)
    for task in stopping:
        task.cancel()
    await uninterrupted(asyncio.gather(*stopping, return_exceptions=True))
