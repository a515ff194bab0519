"""Deliveries on disk. Every method blocks.

One that is `waiting`, or `held` until its issue has a project, is `lanes/QUEUE/ORDINAL-DIGEST.STATE`. One that is done
is the empty file `done/DIGEST`, which is all it takes to know a repeat. After a crash a delivery may be handled again,
which is harmless.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import structlog
from pydantic import ValidationError

from devloop.github.inbound.webhook import Delivery
from devloop.records.base import digest
from devloop.store import files

log = structlog.get_logger()

_KEPT_S = 8 * 24 * 3600  # GitHub can send a delivery again for seven days at most


class Spool:
    def __init__(self, folder: Path) -> None:
        self._queues = folder / "lanes"
        self._done = folder / "done"
        self._old_arrivals = folder / "arrivals"
        self._lock = threading.Lock()

    def add(self, delivery: Delivery) -> None:
        with self._lock:
            if not self._has(delivery.id, delivery.queue):
                last = max((int(path.name.partition("-")[0]) for path in self._paths(delivery.queue, "*")), default=0)
                name = f"{last + 1:06}-{_mark(delivery.id)}.waiting"
                files.replace(self._queues / delivery.queue / name, delivery.to_file())

    def has(self, delivery_id: str) -> bool:
        with self._lock:
            return self._has(delivery_id, "*")

    def queues_waiting(self) -> set[str]:
        with self._lock:  # a glob fails if a queue's folder goes while it reads
            return {path.parent.name for path in self._paths("*", "waiting")}

    def next(self, queue: str) -> tuple[Path, Delivery] | None:
        waiting = self._paths(queue, "waiting")
        return (waiting[0], _read(waiting[0])) if waiting else None

    def hold(self, path: Path) -> None:
        self._move(path, "held")

    def release(self, queue: str, wanted: Callable[[Delivery], bool]) -> None:
        """The wanted ones keep their places in the order. The others are done with."""
        for path in self._paths(queue, "held"):
            if wanted(_read(path)):
                self._move(path, "waiting")
            else:
                self.finish(path)

    def finish(self, path: Path) -> None:
        with self._lock:
            files.replace(self._done / path.stem.partition("-")[2], b"")
            self._remove(path)

    def forget_old(self, now: float) -> None:
        """Most of what is held is talk on issues that will never have a project."""
        oldest = now - _KEPT_S
        with self._lock:
            for path in [*self._paths("*", "held"), *self._done.glob("*")]:
                if path.stat().st_mtime < oldest:
                    self._remove(path)

    def migrate_arrivals(self) -> None:
        """Queue the deliveries that an earlier release acknowledged and left in `arrivals/`, oldest first.

        Repeating it after a crash is harmless. A file with a damaged line is set aside, so that it holds up no other.
        """
        for path in sorted(self._old_arrivals.glob("[0-9]*.ndjson")):
            lines, deliveries = path.read_bytes().splitlines(), []
            for line in lines:
                with suppress(ValidationError):
                    deliveries.append(Delivery.model_validate_json(line))
            for delivery in deliveries:
                self.add(delivery)
            if len(deliveries) == len(lines):
                path.unlink()
            else:
                log.error("github.deliveries_damaged", kept_in=str(path.rename(path.with_suffix(".damaged"))))

    def _remove(self, path: Path) -> None:
        path.unlink()
        if path.parent != self._done and not any(path.parent.iterdir()):
            path.parent.rmdir()

    def _has(self, delivery_id: str, queue: str) -> bool:
        mark = _mark(delivery_id)
        return (self._done / mark).exists() or any(self._queues.glob(f"{queue}/*-{mark}.*"))

    def _move(self, path: Path, state: str) -> None:
        with self._lock:
            path.rename(path.with_suffix(f".{state}"))

    def _paths(self, queue: str, state: str) -> list[Path]:
        return sorted(self._queues.glob(f"{queue}/[0-9]*.{state}"))


def _mark(delivery_id: str) -> str:
    return digest(delivery_id).removeprefix("sha256:")


def _read(path: Path) -> Delivery:
    return Delivery.model_validate_json(path.read_bytes())
