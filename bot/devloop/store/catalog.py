"""Keeps a line for each project in memory, so that neither a list nor a count has to open every folder.

`catalog.json` keeps the lines of projects at rest from one start to the next. It is only a cache: a line counts
while its folder is unchanged, and the file may be deleted at any time.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import TypeAdapter

from devloop.records.state.project import Project
from devloop.store import files

CACHE = "catalog.json"
UNREADABLE = "unreadable"

Cursor = tuple[int, str]  # in the order of creation


class Entry(NamedTuple):
    id: str
    created_us: int
    status: str = UNREADABLE
    blocked_reason: str | None = None
    origin: str = ""
    repository: str = ""
    cost_usd: float = 0
    idle_since_ns: int = 0  # when its folder last changed, if it is known to have had nothing to do then

    @classmethod
    def of(cls, project: Project) -> Self:
        created_us = round(project.created_at.timestamp() * 1e6)
        cost = sum(usage.cost_usd for usage in project.usage.values())
        origin, repository = project.origin.kind, project.repository or ""
        return cls(project.id, created_us, project.status, project.blocked_reason, origin, repository, cost)

    @property
    def cursor(self) -> Cursor:
        return self.created_us, self.id


_ENTRIES = TypeAdapter(list[Entry])


class Catalog:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries = {entry.id: entry for entry in entries}
        self.cost_usd = sum(entry.cost_usd for entry in self)
        self._cursors: dict[str | None, list[Cursor]] = defaultdict(list)  # by status; under None, all
        for cursor in sorted(entry.cursor for entry in self):
            self._cursors[None].append(cursor)
            self._cursors[self._entries[cursor[1]].status].append(cursor)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def note(self, project: Project) -> None:
        self.forget(project.id)
        new = self._entries[project.id] = Entry.of(project)
        self.cost_usd += new.cost_usd
        for status in (None, new.status):
            insort(self._cursors[status], new.cursor)

    def forget(self, project_id: str) -> None:
        if old := self._entries.pop(project_id, None):
            self.cost_usd -= old.cost_usd
            for status in (None, old.status):
                del self._cursors[status][bisect_left(self._cursors[status], old.cursor)]

    def count(self, status: str | None = None) -> int:
        return len(self._cursors[status])

    def newest(self, limit: int, *, before: Cursor | None = None, status: str | None = None) -> list[Entry]:
        cursors = self._cursors[status]
        end = bisect_left(cursors, before) if before else len(cursors)
        return [self._entries[project_id] for _, project_id in reversed(cursors[max(0, end - limit) : end])]


def load_idle(path: Path) -> dict[str, Entry]:
    with suppress(OSError, ValueError):
        return {entry.id: entry for entry in _ENTRIES.validate_json(path.read_bytes())}
    return {}


def save_idle(path: Path, entries: Iterable[Entry]) -> None:
    with suppress(OSError):  # a full disk must not keep DevLoop from starting
        files.replace(path, _ENTRIES.dump_json(list(entries)), verbatim=True)
