"""Keeps deliveries on disk, in one queue for each issue, repository or installation. Every method blocks.

One that is `waiting`, or `held` until its issue has a project, is `lanes/QUEUE/ORDINAL-DIGEST.STATE`. One that is done
is the empty file `done/DIGEST`, which is all it takes to know a repeat. After a crash a delivery may be handled again,
which is harmless.
"""

import threading
from bisect import insort
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import structlog
from pydantic import ValidationError

from devloop.github.inbound.webhook import Delivery
from devloop.records.base import digest
from devloop.store import files

log = structlog.get_logger()

_KEPT_S = 8 * 24 * 3600  # GitHub can send a delivery again for seven days at most
_WRITERS = 8  # syncs that are under way together share the disk's commits


class Spool:
    """Lists its folder once and then remembers the files, so that a long queue makes no delivery slower."""

    def __init__(self, folder: Path) -> None:
        self._queues = folder / "lanes"
        self._done = folder / "done"
        self._lock = threading.Lock()
        paths = self._paths("*", "*")
        self._ordinals = count(1 + max(map(_ordinal, paths), default=0))
        self._unfinished = set(map(_mark_of, paths))
        self._waiting: dict[str, list[Path]] = {}  # by queue, oldest first
        self._writing: dict[str, Future[None]] = {}  # by mark
        self._writers = ThreadPoolExecutor(_WRITERS, thread_name_prefix="spool")
        for path in paths:
            if path.suffix == ".waiting":
                self._enqueue(path)
        self._migrate(folder / "arrivals")

    def add(self, delivery: Delivery) -> Future[None] | None:
        """Put a delivery at the end of its queue, unless it is a repeat. Gives its write, if that is under way."""
        with self._lock:
            if not self._has(mark := _mark(delivery.id)) and mark not in self._writing:
                path = self._queues / delivery.queue / f"{next(self._ordinals):06}-{mark}.waiting"
                files.make_folder(path.parent)  # here, so that no writer finds it made but not yet synced
                self._writing[mark] = self._writers.submit(self._write, path, delivery)
                self._enqueue(path)
            return self._writing.get(mark)

    def close(self) -> None:
        """Wait for the writes that are under way."""
        self._writers.shutdown()

    def has(self, delivery_id: str) -> bool:
        with self._lock:
            return self._has(_mark(delivery_id))

    def queues_waiting(self) -> set[str]:
        with self._lock:
            return set(self._waiting)

    def next(self, queue: str) -> tuple[Path, Delivery] | None:
        """Give a queue's first delivery, once it is on disk."""
        with self._lock:
            if not (waiting := self._waiting.get(queue)) or _mark_of(first := waiting[0]) in self._writing:
                return None
        return first, _read(first)

    def hold(self, path: Path) -> None:
        with self._lock:
            path.rename(path.with_suffix(".held"))
            self._dequeue(path)

    def release(self, queue: str, wanted: Callable[[Delivery], bool]) -> None:
        """Put the wanted ones of a queue's held deliveries back in their places, and finish the others."""
        for path in self._paths(queue, "held"):
            if wanted(_read(path)):
                with self._lock:
                    self._enqueue(path.rename(path.with_suffix(".waiting")))
            else:
                self.finish(path)

    def finish(self, path: Path) -> None:
        files.replace(self._done / _mark_of(path), b"")
        with self._lock:
            self._remove(path)

    def forget_old(self, now: float) -> None:
        """Delete what is too old to be sent again. Most held ones are talk on issues that will never have a project."""
        oldest = now - _KEPT_S
        with self._lock:
            for path in [*self._paths("*", "held"), *self._done.glob("[!.]*")]:
                if path.stat().st_mtime < oldest:
                    self._remove(path)

    def _migrate(self, arrivals: Path) -> None:
        """Queue the deliveries that an earlier release acknowledged and left in `arrivals/`, oldest first.

        Repeating it after a crash is harmless. A file with a damaged line is set aside, so that it holds up no other.
        """
        for path in sorted(arrivals.glob("[0-9]*.ndjson")):
            lines, deliveries = path.read_bytes().splitlines(), []
            for line in lines:
                with suppress(ValidationError):
                    deliveries.append(Delivery.model_validate_json(line))
            for delivery in deliveries:
                if writing := self.add(delivery):
                    writing.result()
            if len(deliveries) == len(lines):
                path.unlink()
            else:
                log.error("github.deliveries_damaged", kept_in=str(path.rename(path.with_suffix(".damaged"))))

    def _write(self, path: Path, delivery: Delivery) -> None:
        try:
            files.replace(path, delivery.to_file())
        except BaseException:
            with self._lock:
                del self._writing[_mark_of(path)]
                self._dequeue(path)
            raise
        with self._lock:
            del self._writing[_mark_of(path)]
            self._unfinished.add(_mark_of(path))

    def _has(self, mark: str) -> bool:
        return mark in self._unfinished or (self._done / mark).exists()

    def _enqueue(self, path: Path) -> None:
        insort(self._waiting.setdefault(path.parent.name, []), path, key=_ordinal)

    def _dequeue(self, path: Path) -> None:
        self._waiting[path.parent.name].remove(path)
        if not self._waiting[path.parent.name]:
            del self._waiting[path.parent.name]

    def _remove(self, path: Path) -> None:
        path.unlink()
        self._unfinished.discard(_mark_of(path))
        if path.suffix == ".waiting":
            self._dequeue(path)
        if path.parent != self._done and path.parent.name not in self._waiting and not any(path.parent.iterdir()):
            path.parent.rmdir()

    def _paths(self, queue: str, state: str) -> list[Path]:
        return sorted(self._queues.glob(f"{queue}/[0-9]*.{state}"), key=_ordinal)


def _mark(delivery_id: str) -> str:
    return digest(delivery_id).removeprefix("sha256:")


def _mark_of(path: Path) -> str:
    return path.stem.partition("-")[2]


def _ordinal(path: Path) -> int:
    return int(path.name.partition("-")[0])


def _read(path: Path) -> Delivery:
    return Delivery.model_validate_json(path.read_bytes())
