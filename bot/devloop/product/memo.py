"""Remembers git's answers about objects, which never change once they have an id."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

_ENTRY_BYTES = 1000


class Memo:
    """Keeps the answers that were used last, up to about `max_bytes`."""

    def __init__(self, max_bytes: int = 8 * 2**20) -> None:
        self._room = self._max_bytes = max_bytes
        self._answers: dict[Hashable, tuple[Any, int]] = {}  # with their sizes, in the order of their last use
        self._turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def get(self, key: Hashable) -> Any:
        if key not in self._answers:
            return None
        self._answers[key] = self._answers.pop(key)
        return self._answers[key][0]

    def put(self, key: Hashable, answer: object, size: int = 0) -> None:
        if key in self._answers or (size := size + _ENTRY_BYTES) > self._max_bytes:
            return
        self._answers[key] = answer, size
        self._room -= size
        while self._room < 0:
            self._room += self._answers.pop(next(iter(self._answers)))[1]

    async def once(self, key: Hashable, ask: Callable[[], Awaitable[T]], size: Callable[[T], int]) -> T:
        """Asks unless the answer is known. Of those who want it at once, only the first asks."""
        async with self._turns.setdefault(key, asyncio.Lock()):
            answer: T | None = self.get(key)
            if answer is None:
                self.put(key, answer := await ask(), size(answer))
            return answer
