"""Sends a job out and gets its result back, whichever workers die meanwhile."""

import asyncio
import os
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

import structlog

from devloop.concurrency import stop_all, uninterrupted
from devloop.product.objects import ObjectStore
from devloop.records.base import digest
from devloop.records.errors import EnvironmentFault
from devloop.records.integration.cases import Playback
from devloop.records.integration.job import PlayJob
from devloop.records.proof.checks import CheckJob, CheckResult, InstallFailed
from devloop.sandbox.scratch import scratch_folder
from devloop.workers.connection import AT_START_S, Connection
from devloop.workers.parcels import Parcels, parcels_of
from devloop.workers.protocol import (
    RUN_JOB,
    BaseId,
    BaseMissing,
    FailedInstall,
    Job,
    Queues,
    Reply,
    Request,
    RunJob,
    Setback,
    TakeBase,
    own_version,
)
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
        self._supplying = WeakValueDictionary[tuple[str, str], asyncio.Lock]()  # by worker and repository

    async def check(self) -> None:
        """Raises UsageError if the server can't be used. Workers may come later."""
        await self._connection.open(self._patience.at_start)

    async def find_worker(self) -> str:
        """Names a worker that could take a job. Raises EnvironmentFault."""
        try:
            return await self._roll.call()
        except Setback as absence:
            raise EnvironmentFault(str(absence)) from absence

    async def run_checks(self, store: ObjectStore, job: CheckJob) -> CheckResult:
        """Runs a recipe on a worker, which installs by itself. Raises InstallFailed, or as `play` does."""
        commands = sum(2 + len(each.checks) for each in job.recipe.environments)  # with a build and the tests
        result = await self._run(store, job, [job.commit], commands * job.timeout_s)
        assert isinstance(result, CheckResult)
        return result

    async def play(self, store: ObjectStore, job: PlayJob) -> Playback:
        """Plays cases on a worker. Raises EnvironmentFault if no worker could; never for what the release does."""
        commits = [release.commit for release in job.releases]
        result = await self._run(store, job, commits, len(commits) * job.timeout_s)
        assert isinstance(result, Playback)
        return result

    async def _run(self, store: ObjectStore, job: Job, commits: Sequence[str], limit_s: float) -> object:
        repository = digest(os.fsencode(store.path)).removeprefix("sha256:")
        wanted = RunJob(repository=repository, base=await _base_id(store, job.base), job=job)
        async with scratch_folder() as scratch:
            await store.bundle([job.base, *commits], bundle := scratch / "bundle", have=[job.base])
            reply = await self._with_retries(lambda: self._offer(store, wanted, bundle, limit_s))
        if isinstance(reply.result, FailedInstall):
            raise InstallFailed(reply.result.message)
        return reply.result

    async def _with_retries(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        causes = []
        for pause_s in (*self._patience.pauses, None):
            try:
                return await attempt()
            except Setback as setback:
                causes.append(str(setback))
            if pause_s is not None:
                log.warning("A job will be tried again", cause=causes[-1])
                await asyncio.sleep(pause_s)
                await self._roll.wait_for_worker()
        raise EnvironmentFault("\n".join([f"A job was tried {len(causes)} times on workers.", *dict.fromkeys(causes)]))

    async def _offer(self, store: ObjectStore, wanted: RunJob, bundle: Path, limit_s: float) -> Reply:
        """Offers a job until a worker that has its base takes it. Each that lacks the base is sent it."""
        supplied = set()
        while True:
            reply = await self._send(Request(wanted=wanted), limit_s, bundle)
            if not isinstance(reply.result, BaseMissing):
                return reply
            if reply.worker in supplied:
                raise Setback(f"The worker {reply.worker} lost the repository that it was sent. Check its cache.")
            supplied.add(reply.worker)
            try:
                await self._supply(reply.worker, store, wanted)
            except Setback as setback:
                raise Setback(f"The repository did not reach the worker {reply.worker}. {setback}") from setback

    async def _supply(self, worker: str, store: ObjectStore, wanted: RunJob) -> None:
        """Sends a worker a base, unless another job has done so meanwhile. What it has of the last one is left out."""
        take = TakeBase(repository=wanted.repository, base=wanted.base)
        async with self._supplying.setdefault((worker, wanted.repository), asyncio.Lock()), scratch_folder() as scratch:
            missing = (await self._send(Request(wanted=take), worker=worker)).result
            if not isinstance(missing, BaseMissing):
                return
            have = []
            if missing.latest:
                commit = missing.latest.partition("-")[0]
                if await store.has(commit) and await _base_id(store, commit) == missing.latest:
                    take, have = take.but(on_top_of=missing.latest), [commit]
            await store.bundle([wanted.job.base], bundle := scratch / "bundle", have=have)
            await self._send(Request(wanted=take), bundle=bundle, worker=worker)

    async def _send(
        self, request: Request, limit_s: float = 0, bundle: Path | None = None, worker: str | None = None
    ) -> Reply:
        """Makes one try, on the worker that is named or else on any. Raises Setback."""
        id, patience = f"job-{secrets.token_hex(8)}", self._patience
        going, coming = parcels_of(self._connection, self._queues, id)
        try:
            async with self._transfers:
                await self._connection.start(
                    RUN_JOB,
                    await going.send(request, bundle),
                    id=id,
                    queue=self._queues.of_worker(worker) if worker else self._queues.jobs,
                    queued_s=patience.silence if worker else patience.queued,  # its own queue needs no slot
                    running_s=limit_s + patience.preparing,
                    heartbeat_s=patience.silence,
                )
            answer = await self._answer(id)
            async with self._transfers:
                return await coming.receive(answer, Reply)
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


async def _base_id(store: ObjectStore, commit: str) -> BaseId:
    return f"{commit}-{(await store.whole_tree(commit)).id}"
