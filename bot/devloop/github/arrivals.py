"""A delivery's first stop on disk. Those that come while one group is being synced make up the next, in one file."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import structlog
from pydantic import ValidationError

from devloop.github.spool import Spool
from devloop.github.webhook import Delivery
from devloop.store import files
from devloop.store.stopping import finish_in_thread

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
