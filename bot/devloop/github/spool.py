"""Deliveries on disk, as `ISSUE_ID/ORDINAL-DIGEST.STATE`. Every method blocks.

A delivery is `waiting`, `held` until its issue has a project, or `done`. A done one is an empty file, which is all
it takes to know a repeat. Moves are not synced: after a crash a delivery is handled again, which is harmless.
"""

import threading
from collections.abc import Callable
from pathlib import Path

from devloop.github.webhook import Delivery
from devloop.records.base import digest
from devloop.store import files


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()

    def add(self, delivery: Delivery) -> None:
        issue_id, mark = delivery.event.issue.id, digest(delivery.id).removeprefix("sha256:")
        with self._lock:
            known = self._paths(issue_id, "*")
            if not any(path.stem.endswith(mark) for path in known):
                name = f"{len(known) + 1:06}-{mark}.waiting"
                files.replace(self._folder / str(issue_id) / name, delivery.to_file())

    def issues_waiting(self) -> set[int]:
        return {int(path.parent.name) for path in self._folder.glob("*/*.waiting")}

    def next(self, issue_id: int) -> tuple[Path, Delivery] | None:
        waiting = self._paths(issue_id, "waiting")
        return (waiting[0], _read(waiting[0])) if waiting else None

    def hold(self, path: Path) -> None:
        self._move(path, "held")

    def release(self, issue_id: int, wanted: Callable[[Delivery], bool]) -> None:
        """They keep their places in the order."""
        for path in self._paths(issue_id, "held"):
            if wanted(_read(path)):
                self._move(path, "waiting")

    def finish(self, path: Path) -> None:
        files.replace(self._move(path, "done"), b"")

    def _move(self, path: Path, state: str) -> Path:
        with self._lock:
            return path.rename(path.with_suffix(f".{state}"))

    def _paths(self, issue_id: int, state: str) -> list[Path]:
        return sorted(self._folder.glob(f"{issue_id}/[0-9]*.{state}"))


def _read(path: Path) -> Delivery:
    return Delivery.model_validate_json(path.read_bytes())
