"""Takes jobs on a worker, runs them, and sends back what came of each."""

import asyncio
import os
import secrets
import socket
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import NoReturn

import structlog
from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from devloop.git import GitError
from devloop.records.errors import EnvironmentFault
from devloop.records.text import trimmed
from devloop.sandbox.scratch import scratch_folder
from devloop.store.redaction import for_log
from devloop.workers.connection import AT_START_S, Connection
from devloop.workers.parcels import parcels_of
from devloop.workers.protocol import (
    ROLL_CALL,
    RUN_JOB,
    Queues,
    Reply,
    Request,
    RunJob,
    Setback,
    TakeBase,
    own_version,
)
from devloop.workers.repositories import Repositories
from devloop.workers.server import Server

log = structlog.get_logger()

_HEARTBEAT = timedelta(seconds=1)  # its reply is how a worker learns that a job was withdrawn
_GOODBYE_S = 10
_LOOK_S = 15


class JobWorker:
    def __init__(self, server: Server, repositories: Repositories, slots: int, version: str | None = None) -> None:
        self._name = f"{os.getpid()}@{socket.gethostname()}"
        self._id = f"{self._name}-{secrets.token_hex(4)}"  # containers may share a name
        self._connection = Connection(server, self._name)
        self._queues = Queues(server.task_queue, version or own_version())
        self._repositories, self._slots = repositories, slots

    async def run(self) -> NoReturn:
        """Takes jobs until it is cancelled, which gives back those that it has.

        Raises UsageError or EnvironmentFault.
        """
        client, server = await self._connection.open(AT_START_S), self._connection.server
        workers = self._workers(client)
        polling = [asyncio.create_task(worker.run()) for worker in workers]
        watching = asyncio.create_task(self._report_outages())
        about = {"queue": server.task_queue, "slots": self._slots, "version": self._queues.version}
        log.info("Taking jobs", worker=self._name, server=server.address, **about)
        try:
            ended, _ = await asyncio.wait([*polling, watching], return_when=asyncio.FIRST_COMPLETED)
            error = ended.pop().exception()
            raise EnvironmentFault(f"This worker can take no more jobs. {error}") from error
        finally:
            watching.cancel()
            # Jobs end at once. Telling the server can take minutes if it hangs.
            await asyncio.wait([asyncio.create_task(worker.shutdown()) for worker in workers], timeout=_GOODBYE_S)

    def _workers(self, client: Client) -> Sequence[Worker]:
        """Makes the SDK's workers with one poll each, since one that hangs takes a task with it for every open poll."""
        duties = [
            (self._queues.roll_call, self._answer_roll_call, None),
            (self._queues.any_version, self._answer_roll_call, None),
            (self._queues.jobs, self._take_job, self._slots),
            (self._queues.of_worker(self._id), self._take_job, None),
        ]
        return [
            Worker(
                client,
                task_queue=queue,
                activities=[duty],
                max_concurrent_activities=slots,
                activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
                max_heartbeat_throttle_interval=_HEARTBEAT,
                build_id=self._queues.version,  # or the SDK would hash every module to make one
            )
            for queue, duty, slots in duties
        ]

    async def _report_outages(self) -> NoReturn:
        """Logs when the server can't be reached, since the SDK reconnects in silence."""
        outage = False
        while True:
            await asyncio.sleep(_LOOK_S)
            try:
                await self._connection.check()
            except Setback as setback:
                if not outage:
                    log.warning("Waiting for the server", cause=str(setback))
                outage = True
            else:
                if outage:
                    log.info("The server is back")
                outage = False

    @activity.defn(name=ROLL_CALL)
    async def _answer_roll_call(self, _: bytes) -> bytes:
        return f"{self._name} (DevLoop {self._queues.version})".encode()

    @activity.defn(name=RUN_JOB)
    async def _take_job(self, first: bytes) -> bytes:
        id, began = activity.info().activity_id, time.monotonic()
        coming, going = parcels_of(self._connection, self._queues, id)
        beating = asyncio.create_task(_beat())
        log.info("Job began", job=id)
        try:
            async with scratch_folder() as scratch:
                request = await coming.receive(first, Request)
                reply = await self._carry_out(request, await coming.receive_bundle(first, scratch / "bundle"))
            answer = await going.send(reply)
        except asyncio.CancelledError:
            log.info("Job handed back" if activity.is_worker_shutdown() else "Job withdrawn", job=id)
            raise _failure("It was stopped.") from None
        except (Setback, EnvironmentFault, OSError, GitError) as fault:
            log.warning("Job could not be run", job=id, cause=str(fault))
            raise _failure(str(fault)) from None
        except Exception as error:
            log.exception("Job failed", job=id)
            raise _failure(f"{type(error).__name__}: {error}. Its log has the traceback.") from None
        finally:
            beating.cancel()
        log.info("Job done", job=id, seconds=round(time.monotonic() - began, 1))
        return answer

    async def _carry_out(self, request: Request, bundle: Path | None) -> Reply:
        match request.wanted:
            case RunJob() as wanted:
                assert bundle
                return Reply(worker=self._id, result=await self._repositories.run(wanted, bundle))
            case TakeBase() as wanted:
                return Reply(worker=self._id, result=await self._repositories.take_base(wanted, bundle))


async def _beat() -> NoReturn:
    while True:
        activity.heartbeat()
        await asyncio.sleep(_HEARTBEAT.total_seconds())


def _failure(cause: str) -> ApplicationError:
    """Returns a cause as an error without this machine's secrets, since it ends up in a comment.

    It is marked benign because it has been logged.
    """
    return ApplicationError(trimmed(for_log(cause), 4000), category=ApplicationErrorCategory.BENIGN)
