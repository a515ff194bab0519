"""Counts an account's tokens for the day, over all of its projects.

Each project also keeps its own count with its state, so the day's sum outlives a file that is damaged, lost or behind.
"""

import threading
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path

import structlog

from devloop.records.state.progress import DaySpend, Progress
from devloop.store import files, layout

log = structlog.get_logger()


class Ledger:
    """Keeps the count in a file of the account's folder. Its methods block."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._spend: DaySpend | None = None

    def spent(self, day: date) -> int:
        with self._lock:
            if self._spend is None:
                self._spend = DaySpend(day=day, tokens=max(self._stored(day), self._of_projects(day)))
            return self._spend.on(day)

    def add(self, day: date, tokens: int) -> None:
        """Counts tokens that no project has stored yet."""
        with self._lock:
            self._spend = DaySpend(day=day, tokens=self.spent(day) + tokens)
            try:
                files.replace(self._path, self._spend.to_file())
            except OSError as error:
                log.warning("the day's count of tokens could not be stored", cause=str(error))

    def _stored(self, day: date) -> int:
        try:
            return DaySpend.model_validate_json(self._path.read_bytes()).on(day)
        except FileNotFoundError:
            return 0
        except (OSError, ValueError):
            log.warning("the day's count of tokens is damaged, and is added up again", path=str(self._path))
            return 0

    def _of_projects(self, day: date) -> int:
        tokens, midnight = 0, datetime.combine(day, time(), UTC).timestamp()
        for path in self._path.parent.glob(f"projects/*/{layout.PROGRESS}"):
            with suppress(OSError, ValueError):  # a damaged project is reported by whoever opens it
                if path.stat().st_mtime >= midnight:
                    last = Progress.model_validate_json(path.read_bytes()).last_spend
                    tokens += last.on(day) if last else 0
        return tokens
