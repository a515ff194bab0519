"""Sends a job out and gets its result back, whichever workers die meanwhile."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import structlog

from devloop.concurrency import stop_all, uninterrupted
from devloop.records.errors import EnvironmentFault
from devloop.records.jobs import Job, JobResult
from devloop.workers.connection import AT_START_S, Connection
from devloop.workers.parcels import Parcels, parcels_of
from devloop.workers.protocol import RUN_JOB, Queues, Setback, own_version
from devloop.workers.roll_call import RollCall
from devloop.workers.server import Server

log = structlog.get_logger()

_TRANSFERS = 4  # each holds a packed copy in memory


@dataclass(frozen=True)
class Patience:
    """Says how long to wait for what, in seconds."""

    at_start: float = AT_START_S
    silence: float = 15  # after which a worker counts as dead
    roll_call: float = 5
    no_worker: float = 120
    queued: float = 3600  # behind other jobs
    preparing: float = 3600  # what a worker may take besides the job's own limit, as to install packages
    pauses: Sequence[float] = (0, 1, 4, 15)  # between attempts


class RemoteJobs:
    def __init__(self, server: Server, patience: Patience | None = None) -> None:
        self._patience = patience = patience or Patience()
        self._connection = Connection(server)
        self._queues = Queues(server.task_queue, own_version())
        self._roll = RollCall(
            self._connection, self._queues, interval_s=patience.roll_call, patience_s=patience.no_worker
        )
        self._transfers = asyncio.Semaphore(_TRANSFERS)

    async def check(self) -> None:
        """Raises UsageError if the server can't be used. Workers may come later."""
        await self._connection.open(self._patience.at_start)

    async def find_worker(self) -> str:
        """Names a worker that could take a job. Raises EnvironmentFault."""
        try:
            return await self._roll.call()
        except Setback as absence:
            raise EnvironmentFault(str(absence)) from absence

    async def run_job(self, job: Job) -> JobResult:
        """Runs a job on a worker.

        Raises EnvironmentFault if no worker could run it; never for what the job's programs do.
        """
        causes = []
        for pause_s in (*self._patience.pauses, None):
            try:
                return await self._attempt(job)
            except Setback as setback:
                causes.append(str(setback))
            if pause_s is not None:
                log.warning("A job will be tried again", cause=causes[-1])
                await asyncio.sleep(pause_s)
                await self._roll.wait_for_worker()
        raise EnvironmentFault("\n".join([f"A job was tried {len(causes)} times on workers.", *dict.fromkeys(causes)]))

    async def _attempt(self, job: Job) -> JobResult:
        id, patience = f"job-{secrets.token_hex(8)}", self._patience
        going, coming = parcels_of(self._connection, self._queues, id)
        try:
            async with self._transfers:
                await self._connection.start(
                    RUN_JOB,
                    await going.send(job),
                    id=id,
                    queue=self._queues.jobs,
                    queued_s=patience.queued,
                    running_s=job.timeout_s + patience.preparing,
                    heartbeat_s=patience.silence,
                )
            answer = await self._answer(id)
            async with self._transfers:
                return await coming.receive(answer, JobResult)
        finally:
            await uninterrupted(self._withdraw(id, going, coming))

    async def _answer(self, id: str) -> bytes:
        answer = asyncio.create_task(self._connection.answer(id))
        watch = asyncio.create_task(self._roll.watch())
        try:
            await asyncio.wait([answer, watch], return_when=asyncio.FIRST_COMPLETED)
            return answer.result() if answer.done() else watch.result()
        finally:
            await stop_all([answer, watch])

    async def _withdraw(self, id: str, going: Parcels, coming: Parcels) -> None:
        """Ends the job if it is still running, and leaves no project's code on the server."""
        await asyncio.gather(self._connection.delete(id), going.delete(), coming.delete())
