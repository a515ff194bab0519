"""Jobs on workers, and what becomes of them when a worker doesn't last."""

import asyncio
import random
import signal
from contextlib import suppress
from dataclasses import replace

import pytest

from devloop.api import EnvironmentFault
from devloop.store import redaction
from devloop.workers.connection import Connection
from devloop.workers.parcels import PIECE_BYTES
from devloop.workers.remote import Patience, RemoteJobs
from tests.workers.temporal import WAITS, answering, printing, running_worker, until, until_kept, worker_here

pytestmark = pytest.mark.extended

BRISK = Patience(silence=6, roll_call=2, pauses=(0, 0, 0, 0))
JOBS = "AND ActivityType = 'devloop.job'"
NOISE = random.Random(0).randbytes(3 * PIECE_BYTES)


@pytest.fixture
def remote(server):
    return RemoteJobs(server, BRISK)


async def test_a_large_commit_goes_out_and_a_large_result_comes_back_and_nothing_is_kept(remote, jobs, server):
    async def send_back(store, job):
        return printing("", (await store.contents(job.commit))["noise"])

    async with worker_here(server, send_back):
        assert (await jobs.run(remote, files={"noise": NOISE})).junit == NOISE

    await until_kept(server, 0)


async def test_a_workers_day(remote, jobs, server, tmp_path):
    """It fails a job, is told to drop one, and is stopped in another. One process serves, since it is slow to start."""
    async with running_worker(server, tmp_path / "worker", "--jobs", "1", OPENAI_API_KEY="dummy-key-012345") as worker:
        failed = (await jobs.run(remote, "echo no; exit 3")).test
        began = len(worker.jobs("began"))
        endless = (await jobs.run(remote, "sleep 999", timeout_s=0.2)).test
        assert (failed.exit_code, failed.output, endless.timed_out) == (3, "no\n", True)
        assert len(worker.jobs("began")) == began + 1, "a result is not tried again"

        running = jobs.start(remote, WAITS)
        await until(worker.running)
        queued = jobs.start(remote, WAITS, files={"noise": NOISE})
        await until_kept(server, 2, JOBS)
        for job in (queued, running):
            job.cancel()
            with pytest.raises(asyncio.CancelledError):
                await job
        await until(lambda: worker.jobs("withdrawn") and not worker.running())
        await until_kept(server, 0)

        job = jobs.start(remote, WAITS)
        await until(worker.running)
        assert len(worker.jobs("began")) == began + 3, "the queued job never began"
        async with worker_here(server, answering("another's")):
            worker.signal(signal.SIGTERM)
            assert await job == "another's"

        assert await worker.process.wait() == 0
        assert (worker.jobs("handed back"), worker.running()) == (worker.jobs("began")[-1:], [])
        assert "Traceback" not in worker.log
        assert "no use for these secrets" in worker.log
        assert "OPENAI_API_KEY" in worker.log


async def test_a_worker_that_hangs_is_given_up_and_what_it_does_on_waking_is_ignored(remote, jobs, server, tmp_path):
    async def wake_the_first(store, job):
        first.signal(signal.SIGCONT)
        await until(lambda: late in first.jobs("done") + first.jobs("withdrawn"))
        return printing("current")

    async with running_worker(server, tmp_path / "first") as first:
        job = jobs.start(remote, WAITS)
        [folder] = await until(first.running)
        late = first.jobs("began")[-1]  # on waking, it may also take a try that was given up while it hung
        async with worker_here(server, wake_the_first):
            first.signal(signal.SIGSTOP)
            (folder / "word").write_text("late")

            assert await job == "current"


async def test_the_late_result_of_an_old_attempt_is_ignored(remote, jobs, server):
    old, new = asyncio.Event(), asyncio.Event()

    async def run(store, job):
        if old.is_set():
            new.set()
            await until_kept(server, 2, "AND ActivityId STARTS_WITH '" + given_up + "/result'")  # the late one is first
            return printing("current")
        old.set()
        with suppress(asyncio.CancelledError):  # it ignores the news, which must not come while it sends its result
            await asyncio.Future()
        await new.wait()
        return printing("late", NOISE[: 2 * PIECE_BYTES + 10_000])

    async with worker_here(server, run):
        job = asyncio.create_task(jobs.run(remote))
        await old.wait()
        [given_up] = await until_kept(server, 1, f"{JOBS} AND ExecutionStatus = 'Running'")
        await (await Connection(server).check()).get_activity_handle(given_up).terminate()

        result = await job

    assert (result.test.output, result.junit) == ("current", None)


async def test_busy_workers_are_waited_for_longer_than_absent_ones(jobs, server):
    remote, busy, free = RemoteJobs(server, replace(BRISK, no_worker=3)), asyncio.Event(), asyncio.Event()

    async def run(store, job):
        busy.set()
        await free.wait()
        return printing(job.recipe.environments[0].test)

    async with worker_here(server, run, slots=1):
        running = jobs.start(remote, "first")
        await busy.wait()
        queued = jobs.start(remote, "next")

        ended, _ = await asyncio.wait([running, queued], timeout=8)
        free.set()

        assert (ended, await running, await queued) == (set(), "first", "next")


async def test_a_workers_own_fault_is_told_with_its_name_and_without_its_secrets(remote, jobs, server, monkeypatch):
    async def run(store, job):
        raise EnvironmentFault("The index refuses dummy-key-0123456789")

    monkeypatch.setattr(redaction, "_known", [])
    redaction.protect("dummy-key-0123456789")
    async with worker_here(server, run):
        with pytest.raises(EnvironmentFault, match=r"(?s)tried 5 times.*On the worker \d+@.*refuses \[secret\]"):
            await jobs.run(remote)
