"""A resumed call runs from its start, but whatever the journal holds is replayed rather than done again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from pydantic import TypeAdapter

from devloop.api import CommandResult, Journal, Meter, Shell, Usage

T = TypeVar("T")


@dataclass(frozen=True)
class JournalKey:
    """Names one point of a conversation, such as a tool call of a turn."""

    journal: Journal | None
    meter: Meter
    key: str = ""

    def __truediv__(self, name: str | int) -> "JournalKey":
        return JournalKey(self.journal, self.meter, f"{self.key}/{name}")

    def recall(self, kind: TypeAdapter[T]) -> T | None:
        kept = self.journal.recall(self.key) if self.journal else None
        return None if kept is None else kind.validate_json(kept)

    async def keep(self, kind: TypeAdapter[T], value: T, usage: Usage | None = None) -> None:
        if self.journal:
            await self.journal.keep(self.key, kind.dump_json(value).decode(), usage)
        elif usage:
            await self.meter.record(usage)

    async def once(self, kind: TypeAdapter[T], work: Callable[[], Awaitable[T]]) -> T:
        if (value := self.recall(kind)) is None:
            await self.keep(kind, value := await work())
        return value


_COMMAND_RESULT = TypeAdapter(CommandResult)


@dataclass(frozen=True)
class ReplayedWorkspace:
    """Replays a workspace's commands from the journal.

    An edit reads and then writes. Run again, it must see what it first read, or it would be applied twice.
    """

    workspace: Shell
    place: JournalKey
    _commands: "count[int]" = field(default_factory=count)

    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        place = self.place / next(self._commands)
        return await place.once(_COMMAND_RESULT, lambda: self.workspace.run(command, stdin=stdin, timeout_s=timeout_s))
