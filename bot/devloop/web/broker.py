"""Passes each event to the streams that follow its project.

The engine never waits for a reader, and nothing piles up for one: one that falls behind the last few events reads
the project's log at its own pace.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from devloop.records.logs import Event

MOST_WAITING = 1000
_MOST_RECENT = 64


class Reader:
    def __init__(self, transport: asyncio.Transport | None) -> None:
        self.latest_id = 0  # its log is complete up to here
        self.recent: deque[Event] = deque(maxlen=_MOST_RECENT)
        self.waiting: list[Event] = []  # those that it will find in no log
        self.is_closed = False
        self.has_news = asyncio.Event()
        self._transport = transport

    def tell(self, event: Event) -> None:
        self.latest_id = max(self.latest_id, event.id)
        (self.recent if event.id else self.waiting).append(event)
        if len(self.waiting) > MOST_WAITING:
            self.close()
        self.has_news.set()

    def close(self) -> None:
        self.is_closed = True
        self.has_news.set()
        if self._transport and self._transport.get_write_buffer_size():
            self._transport.abort()  # it is not reading, so an orderly end would never reach it


class Broker:
    def __init__(self) -> None:
        self._readers: dict[str | None, set[Reader]] = defaultdict(set)  # by project; under None, those of all
        self._is_closed = False

    def __len__(self) -> int:
        return sum(map(len, self._readers.values()))

    @contextmanager
    def subscribed(self, project_id: str | None, transport: asyncio.Transport | None) -> Iterator[Reader]:
        self._readers[project_id].add(reader := Reader(transport))
        if self._is_closed:  # its request was under way, and the shutdown would wait for it
            reader.close()
        try:
            yield reader
        finally:
            self._readers[project_id].remove(reader)
            if not self._readers[project_id]:
                del self._readers[project_id]

    def publish(self, event: Event) -> None:
        for reader in self._readers.get(event.project_id, ()):
            reader.tell(event)
        if event.name.startswith("project."):
            for reader in self._readers.get(None, ()):  # an id means nothing outside its project
                reader.tell(event.but(id=0, data=event.data | {"project_id": event.project_id}))

    async def close(self, _: object) -> None:
        self._is_closed = True
        for readers in self._readers.values():
            for reader in readers:
                reader.close()
