"""Keeps one builder's attempt at one task, on disk. Its folder is named by all that decides what is built."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Self, TypeVar

from pydantic import ValidationError

from devloop.evaluation.results import Builder, Built, Candidate, Conditions, Result, Score, Stop
from devloop.evaluation.tasks import Task
from devloop.records.base import Record, digest, tree_digest
from devloop.records.errors import UsageError
from devloop.records.state.project import Usage
from devloop.store import files
from devloop.store.ledger import Ledger

RecordT = TypeVar("RecordT", bound=Record)

LEDGER = "companies/local/spend.json"  # where an engine whose data folder is the attempt's keeps it
_TICK_S = 5  # the most that a kill takes off an attempt's time


class _Clock(Record):
    seconds: float = 0


@dataclass(frozen=True)
class Attempt:
    task: Task
    builder: Builder
    folder: Path

    @classmethod
    def at(cls, root: Path, task: Task, builder: Builder, conditions: Conditions) -> Self:
        trees = map(tree_digest, filter(None, [task.base, task.change, task.fixed]))
        key = digest(conditions.digests[builder], task.words.requirement, *task.words.feedback, *trees)
        return cls(task, builder, root / task.name / f"{builder}-{short(key)}")

    @property
    def built(self) -> Built | None:
        return stored(self.folder / "built.json", Built)

    @property
    def candidate(self) -> Candidate | None:
        return stored(self.folder / "candidate.json", Candidate)

    @property
    def score(self) -> Score | None:
        return stored(self._scored(".json"), Score)

    def keep_built(self, built: Built) -> None:
        """Stores what was built.

        The candidate is a copy, so that trying out the work in its folder can't change a later score.
        """
        if built.candidate and built.is_over:
            files.replace(self.folder / "candidate.json", built.candidate.to_file(), verbatim=True)
        files.replace(self.folder / "built.json", built.to_file())

    def keep_score(self, score: Score, log: str) -> None:
        files.replace(self._scored(".log"), log.encode())
        files.replace(self._scored(".json"), score.to_file())

    def keep_fault(self, fault: Stop) -> None:
        """Stores why the attempt could not be scored."""
        files.replace(self._scored(".fault"), fault.to_file())

    def set_aside(self) -> None:
        if self.folder.exists():
            self.folder.rename(f"{self.folder}.{datetime.now(UTC):%Y%m%dT%H%M%S.%f}")

    def spent_by_others(self, day: date) -> int:
        """Counts a day's tokens of the other attempts, since the daily cap holds for all together."""
        ledgers = self.folder.parents[1].glob(f"*/*/{LEDGER}")
        return sum(Ledger(path).spent(day) for path in ledgers if path != self.folder / LEDGER)

    @asynccontextmanager
    async def building(self) -> AsyncIterator[None]:
        """Times the building, and forgets what held it up before. Time inside adds up over any number of runs."""
        files.remove(self.folder / "built.json")
        began = time.monotonic() - self._seconds

        def note() -> None:
            files.replace(self.folder / "clock.json", _Clock(seconds=round(time.monotonic() - began, 1)).to_file())

        async def tick() -> None:
            while True:
                await asyncio.sleep(_TICK_S)
                note()

        ticking = asyncio.create_task(tick())
        try:
            yield
        finally:
            ticking.cancel()
            note()

    def result(self, spent_so_far: Callable[[Path], Usage]) -> Result | None:
        if not self.folder.exists():
            return None
        built, score = self.built or Built(folder=str(self.folder), usage=spent_so_far(self.folder)), self.score
        return Result(
            tokens=built.usage.tokens,
            usage=built.usage,
            seconds=self._seconds,
            stop=(None if score else stored(self._scored(".fault"), Stop)) or built.stop,
            score=score,
            folder=built.folder,
            log=str(self._scored(".log")) if score else None,
        )

    @property
    def _seconds(self) -> float:
        return (stored(self.folder / "clock.json", _Clock) or _Clock()).seconds

    def _scored(self, suffix: str) -> Path:
        """Names a file of the score after the tests, since other tests make another score of the same build."""
        return self.folder / f"score-{short(self.task.tests_digest)}{suffix}"


def short(key: str) -> str:
    return key.removeprefix("sha256:")


def stored(path: Path, kind: type[RecordT]) -> RecordT | None:
    return parsed(path, path.read_bytes(), kind) if path.exists() else None


def parsed(path: Path, content: bytes, kind: type[RecordT]) -> RecordT:
    try:
        return kind.model_validate_json(content)
    except ValidationError:
        raise UsageError(f"{path} is damaged. Restore it, or build its task again with --fresh.") from None
