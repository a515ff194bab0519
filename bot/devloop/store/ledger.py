"""Counts an account's tokens for the day, over all of its projects."""

import threading
from datetime import date
from pathlib import Path

import structlog
from pydantic import ValidationError

from devloop.records.base import Record
from devloop.store import files

log = structlog.get_logger()


class DaySpend(Record):
    day: date
    tokens: int


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._spend = _read(path) if path.exists() else None

    def spent(self, day: date) -> int:
        return self._spend.tokens if self._spend and self._spend.day == day else 0

    def add(self, day: date, tokens: int) -> None:
        with self._lock:
            self._spend = DaySpend(day=day, tokens=self.spent(day) + tokens)
            files.replace(self._path, self._spend.to_file())


def _read(path: Path) -> DaySpend | None:
    try:
        return DaySpend.model_validate_json(path.read_bytes())
    except ValidationError:
        log.warning("the day's count of tokens is damaged, and begins again", path=str(path))
        return None
