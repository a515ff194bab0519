"""Lets a round wait for a look at the remote, but never for a remote that is in trouble."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Lookout:
    """`wake` must lead to an `attempt` for that project."""

    def __init__(self, wake: Callable[[str], None], patience_s: float = 5) -> None:
        self._wake = wake
        self._patience_s = patience_s
        self._wanted: dict[str, asyncio.Event] = {}
        self._in_trouble: set[str] = set()
        self._closed = False

    def close(self) -> None:
        """Let every round go on, now and later, since no look will be taken."""
        self._closed = True
        for looked in self._wanted.values():
            looked.set()

    def ask(self, project_id: str) -> asyncio.Event:
        looked = self._wanted.setdefault(project_id, asyncio.Event())
        self._wake(project_id)
        return looked

    def is_asked(self, project_id: str) -> bool:
        return project_id in self._wanted

    async def before_round(self, project_id: str) -> None:
        looked = self.ask(project_id)
        if not (self._closed or project_id in self._in_trouble):
            try:
                async with asyncio.timeout(self._patience_s):
                    await looked.wait()
            except TimeoutError:
                self._in_trouble.add(project_id)

    @contextmanager
    def attempt(self, project_id: str) -> Iterator[Callable[[], None]]:
        """Gives what to call once people's commits are in the inbox, so that no round waits for a push."""
        looked = self._wanted.pop(project_id, asyncio.Event())
        try:
            yield looked.set
            self._in_trouble.discard(project_id)
        except Exception:
            self._in_trouble.add(project_id)
            self._wanted.pop(project_id, looked).set()
            self._wanted[project_id] = asyncio.Event()
            raise
        finally:
            looked.set()
