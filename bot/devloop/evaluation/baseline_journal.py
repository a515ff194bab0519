"""Meters and journals the baseline in one log of all that it did and spent, so that it pays for nothing twice."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.engine.services import Services
from devloop.evaluation.attempt import LEDGER, parsed
from devloop.records.amounts import format_dollars
from devloop.records.base import Maybe, Record
from devloop.records.errors import BudgetSpent, CostBudgetSpent, DailyCapReached
from devloop.records.state.project import Usage
from devloop.store import files
from devloop.store.ledger import Ledger

_JOURNAL = "journal.ndjson"


class _Entry(Record):
    key: Maybe[str] = None
    text: str = ""
    usage: Maybe[Usage] = None


def spent_alone(folder: Path) -> Usage:
    return sum((entry.usage for entry in _entries(folder) if entry.usage), Usage())


def _entries(folder: Path) -> list[_Entry]:
    return [parsed(folder / _JOURNAL, line, _Entry) for line in files.read_lines(folder / _JOURNAL)]


class BaselineJournal:
    def __init__(self, folder: Path, services: Services, show: Callable[[str], None]) -> None:
        self._path = folder / _JOURNAL
        self._ledger = Ledger(folder / LEDGER)
        self._services = services
        self._show = show
        self._kept: dict[str, str] = {}
        self.usage = Usage()
        for entry in _entries(folder):
            self._take(entry)

    async def admit(self) -> None:
        options = self._services.options
        if self.usage.tokens >= options.budgets.token_budget:
            raise BudgetSpent(f"{self.usage.tokens:,} of its {options.budgets.token_budget:,} tokens are used.")
        if self.usage.cost_usd >= (dollars := options.budgets.cost_budget_usd):
            raise CostBudgetSpent(f"${self.usage.cost_usd:,.2f} of its {format_dollars(dollars)} is spent.")
        today = self._services.clock().astimezone(UTC).date()
        if await finish_in_thread(self._ledger.spent, today) >= options.daily_token_cap:
            raise DailyCapReached("The daily cap is reached.")

    async def record(self, usage: Usage) -> None:
        await self._add(_Entry(usage=usage))

    async def stream(self, chunk: str) -> None:
        self._show(chunk)

    def waiting(self) -> AbstractContextManager[None]:
        return nullcontext()  # the baseline has no wall clock

    def recall(self, key: str) -> str | None:
        return self._kept.get(key)

    async def keep(self, key: str, text: str, usage: Usage | None = None) -> None:
        await self._add(_Entry(key=key, text=text, usage=usage))

    async def _add(self, entry: _Entry) -> None:
        # What was spent must be counted, also if the run is being stopped.
        await finish_in_thread(self._write, entry)

    def _write(self, entry: _Entry) -> None:
        files.append(self._path, entry.to_line())
        self._take(entry)
        if entry.usage:
            self._ledger.add(self._services.clock().astimezone(UTC).date(), entry.usage.tokens)

    def _take(self, entry: _Entry) -> None:
        self.usage += entry.usage or Usage()
        if entry.key is not None:
            self._kept[entry.key] = entry.text


@dataclass(frozen=True)
class Section:
    """Is one call's part of the journal."""

    journal: BaselineJournal
    prefix: str

    def recall(self, key: str) -> str | None:
        return self.journal.recall(self.prefix + key)

    async def keep(self, key: str, text: str, usage: Usage | None = None) -> None:
        await self.journal.keep(self.prefix + key, text, usage)
