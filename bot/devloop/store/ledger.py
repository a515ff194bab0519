"""An account's tokens for the day, over all of its projects."""

import threading
from datetime import date
from pathlib import Path

from devloop.records.base import Record
from devloop.store import files


class DaySpend(Record):
    day: date
    tokens: int


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._spend = DaySpend.model_validate_json(path.read_bytes()) if path.exists() else None

    def spent(self, day: date) -> int:
        return self._spend.tokens if self._spend and self._spend.day == day else 0

    def add(self, day: date, tokens: int) -> None:
        with self._lock:
            self._spend = DaySpend(day=day, tokens=self.spent(day) + tokens)
            files.replace(self._path, self._spend.to_file())
