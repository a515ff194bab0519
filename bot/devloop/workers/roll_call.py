"""Tells workers that are busy, and worth waiting for, from workers that aren't there."""

import asyncio
import math
import secrets
import time
from contextlib import suppress
from typing import NoReturn

import structlog

from devloop.concurrency import uninterrupted
from devloop.records.errors import EnvironmentFault
from devloop.workers.connection import Connection
from devloop.workers.protocol import ROLL_CALL, Queues, Setback

log = structlog.get_logger()


class RollCall:
    """Calls the roll once for all jobs, since an answer serves everyone who is waiting."""

    def __init__(self, connection: Connection, queues: Queues, *, interval_s: float, patience_s: float) -> None:
        self._connection, self._queues = connection, queues
        self._interval_s, self._patience_s = interval_s, patience_s
        self._turn = asyncio.Lock()
        self._heard_at = -math.inf
        self._absence = ""  # why the last call got no answer

    async def call(self) -> str:
        """Names a worker that can take jobs. Raises Setback, which says why there is none."""
        await self._connection.check()
        if worker := await self._ask(self._queues.roll_call):
            return worker
        if other := await self._ask(self._queues.any_version):
            if other.endswith(f" {self._queues.version})"):
                return other  # it has just come
            raise Setback(
                f"No worker has this DevLoop's version, {self._queues.version}. {other} is there: "
                "install the same version on both sides, and restart them."
            )
        server = self._connection.server
        raise Setback(
            f"No worker answers on the task queue {server.task_queue!r} in the namespace {server.namespace!r} "
            f"of {server}. Start `devloop worker` with the same DEVLOOP_TEMPORAL_ settings."
        )

    async def watch(self) -> NoReturn:
        """Calls the roll for as long as there are workers."""
        while True:
            await asyncio.sleep(self._interval_s)
            await self.wait_for_worker(heard_within_s=self._interval_s)

    async def wait_for_worker(self, heard_within_s: float = 0) -> None:
        """Waits until a worker has been heard from. Raises EnvironmentFault."""
        since = time.monotonic() - heard_within_s
        deadline = time.monotonic() + self._patience_s
        while self._heard_at < since:
            # A call that is under way is not cut short, for it is what finds the cause.
            async with self._turn:
                if self._heard_at < since and self._absence and time.monotonic() > deadline:
                    raise EnvironmentFault(f"{self._absence} A job waited {self._patience_s:g} s for that to change.")
                if self._heard_at < since:
                    await self._call_and_note()

    async def _call_and_note(self) -> None:
        try:
            await self.call()
        except Setback as absence:
            if str(absence) != self._absence:
                log.warning("Jobs are waiting", cause=str(absence))
            self._absence = str(absence)
            await asyncio.sleep(self._interval_s / 5)
        else:
            self._heard_at, self._absence = time.monotonic(), ""

    async def _ask(self, queue: str) -> str | None:
        id, limit_s = f"roll-call-{secrets.token_hex(8)}", self._interval_s
        try:
            await self._connection.start(ROLL_CALL, b"", id=id, queue=queue, queued_s=2 * limit_s, running_s=limit_s)
            with suppress(TimeoutError, Setback):
                async with asyncio.timeout(limit_s):
                    return (await self._connection.answer(id)).decode()
            return None
        finally:
            await uninterrupted(self._connection.delete(id))  # a job that ends cancels its watch
