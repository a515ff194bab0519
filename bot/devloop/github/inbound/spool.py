"""Deliveries on disk. Every method blocks.

One that is `waiting`, or `held` until its issue has a project, is `lanes/LANE/ORDINAL-DIGEST.STATE`. One that is done
is the empty file `done/DIGEST`, which is all it takes to know a repeat. After a crash a delivery may be handled again,
which is harmless.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import structlog
from pydantic import ValidationError

from devloop.concurrency import finish_in_thread
from devloop.github.inbound.webhook import Delivery
from devloop.records.base import digest
from devloop.store import files

_KEPT_S = 8 * 24 * 3600  # GitHub can send a delivery again for seven days at most


class Spool:
    def __init__(self, folder: Path) -> None:
        self._lanes = folder / "lanes"
        self._done = folder / "done"
        self._lock = threading.Lock()

    def add(self, delivery: Delivery) -> None:
        with self._lock:
            if not self._has(delivery.id, delivery.lane):
                last = max((int(path.name.partition("-")[0]) for path in self._paths(delivery.lane, "*")), default=0)
                name = f"{last + 1:06}-{_mark(delivery.id)}.waiting"
                files.replace(self._lanes / delivery.lane / name, delivery.to_file())

    def has(self, delivery_id: str) -> bool:
        with self._lock:
            return self._has(delivery_id, "*")

    def lanes_waiting(self) -> set[str]:
        with self._lock:  # a glob fails if a lane's folder goes while it reads
            return {path.parent.name for path in self._paths("*", "waiting")}

    def next(self, lane: str) -> tuple[Path, Delivery] | None:
        waiting = self._paths(lane, "waiting")
        return (waiting[0], _read(waiting[0])) if waiting else None

    def hold(self, path: Path) -> None:
        self._move(path, "held")

    def release(self, lane: str, wanted: Callable[[Delivery], bool]) -> None:
        """The wanted ones keep their places in the order. The others are done with."""
        for path in self._paths(lane, "held"):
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

    def _remove(self, path: Path) -> None:
        path.unlink()
        if path.parent != self._done and not any(path.parent.iterdir()):
            path.parent.rmdir()

    def _has(self, delivery_id: str, lane: str) -> bool:
        mark = _mark(delivery_id)
        return (self._done / mark).exists() or any(self._lanes.glob(f"{lane}/*-{mark}.*"))

    def _move(self, path: Path, state: str) -> None:
        with self._lock:
            path.rename(path.with_suffix(f".{state}"))

    def _paths(self, lane: str, state: str) -> list[Path]:
        return sorted(self._lanes.glob(f"{lane}/[0-9]*.{state}"))


def _mark(delivery_id: str) -> str:
    return digest(delivery_id).removeprefix("sha256:")


def _read(path: Path) -> Delivery:
    return Delivery.model_validate_json(path.read_bytes())


log = structlog.get_logger()

_LULL_S = 0.005
_LONGEST_WAIT_S = 1


class Arrivals:
    def __init__(self, folder: Path, on_stored: Callable[[], None]) -> None:
        """It blocks."""
        self._folder = folder
        self._on_stored = on_stored
        self._ordinals = count(1 + max((int(path.stem) for path in folder.glob("[0-9]*")), default=0))
        self._thread = ThreadPoolExecutor(1)  # of its own, so that no answer to GitHub waits behind git
        self._gathered: list[tuple[bytes, asyncio.Future[None]]] = []
        self._writing: asyncio.Task[None] | None = None
        self._stored_at = 0.0

    async def add(self, delivery: Delivery) -> None:
        """It is on disk when this returns. Raises OSError."""
        stored = asyncio.get_running_loop().create_future()
        self._gathered.append((delivery.to_line(), stored))
        self._writing = self._writing or asyncio.create_task(self._write_groups())
        await stored

    async def sort_into(self, spool: Spool, wake: Callable[[str], None]) -> None:
        """Oldest first. Repeating it after a crash is harmless, as the spool knows a delivery that it has."""
        for path in await asyncio.to_thread(self._groups):
            await self._lull()
            for lane in await finish_in_thread(_hand_over, path, spool):
                wake(lane)

    async def close(self) -> None:
        if self._writing:
            await self._writing
        self._thread.shutdown()

    async def _write_groups(self) -> None:
        while group := self._gathered:
            self._gathered, path = [], self._folder / f"{next(self._ordinals):012}.ndjson"
            content = b"".join(line for line, _ in group)
            written = asyncio.get_running_loop().run_in_executor(self._thread, files.replace, path, content)
            await asyncio.wait([written])
            for stored in (stored for _, stored in group if not stored.cancelled()):
                if error := written.exception():
                    stored.set_exception(error)
                else:
                    stored.set_result(None)
            self._stored_at = time.monotonic()
            self._on_stored()
        self._writing = None

    async def _lull(self) -> None:
        """GitHub gives up on an answer after ten seconds, while the work can wait. In a flood, answers come first."""
        deadline = time.monotonic() + _LONGEST_WAIT_S
        while (now := time.monotonic()) < deadline and (self._writing or now < self._stored_at + _LULL_S):
            await asyncio.sleep(_LULL_S)

    def _groups(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*.ndjson"))


def _hand_over(path: Path, spool: Spool) -> list[str]:
    lines, deliveries = path.read_bytes().splitlines(), []
    for line in lines:
        with suppress(ValidationError):
            deliveries.append(Delivery.model_validate_json(line))
    for delivery in deliveries:
        spool.add(delivery)
    if len(deliveries) == len(lines):
        path.unlink()
    else:  # it must not hold up all that follow
        log.error("github.deliveries_damaged", kept_in=str(path.rename(path.with_suffix(".damaged"))))
    return [delivery.lane for delivery in deliveries]
