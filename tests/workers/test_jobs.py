"""Jobs on real worker processes, and what becomes of them when a worker doesn't last."""

import asyncio
import hashlib
import random
import signal
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

import pytest

from devloop.api import CommandResult, EnvironmentFault, JobResult, Packages
from devloop.sandbox import trees
from devloop.sandbox.job import MAX_RESULT_BYTES
from devloop.workers.connection import Connection
from devloop.workers.remote import Patience, RemoteJobs
from tests.workers.temporal import running_worker, shell_job, until, worker_here

pytestmark = pytest.mark.extended

BRISK = Patience(silence=6, roll_call=2, pauses=(0, 0, 0, 0))
# It ends with whatever a test puts beside its files.
WAITS = "until [ -s word ]; do sleep 0.05; done; cat word"


@pytest.fixture
def remote(server):
    return RemoteJobs(server, BRISK)


@pytest.fixture
async def hire(server, tmp_path):
    async with AsyncExitStack() as workers:

        async def hire(name, *arguments, **env):
            return await workers.enter_async_context(running_worker(server, tmp_path / name, *arguments, **env))

        yield hire


async def finish(worker, word):
    [folder] = await until(worker.running)
    (folder / "word").write_text(word)


def of(server):
    return f"TaskQueue STARTS_WITH '{server.task_queue}'"


async def until_kept(server, count, query=""):
    """Until Temporal lists that many activities on this test's queues."""
    client = await Connection(server).check()
    async with asyncio.timeout(120):
        while (await client.count_activities(f"{of(server)} {query}")).count != count:
            await asyncio.sleep(0.2)


async def test_the_largest_unit_goes_out_and_the_largest_result_comes_back_and_nothing_is_kept(remote, hire, server):
    await hire("worker")
    dice, size = random.Random(0), trees.MAX_BYTES // trees.MAX_FILES
    files = {f"{part}/{n:04}": dice.randbytes(size) for part in ("code", "tests") for n in range(trees.MAX_FILES)}
    script = f"""cat code/* tests/* | sha256sum
                 head -c {MAX_RESULT_BYTES} /dev/urandom | tee $OUT_DIR/noise | sha256sum
                 cp code/0000 $DATA_DIR/new"""

    result = await remote.run_job(shell_job(script, files=files, data={"old": b"\xff"}, return_data=True))

    went, came = b"".join(files.values()), result.files["noise"]
    assert result.driver.output.split()[::2] == [hashlib.sha256(content).hexdigest() for content in (went, came)]
    assert len(came) == MAX_RESULT_BYTES
    assert result.data == {"old": b"\xff", "new": files["code/0000"]}
    await until_kept(server, 0)


async def test_a_job_that_fails_or_runs_out_of_time_is_a_result_and_is_run_once(remote, hire):
    worker = await hire("worker")

    failed = await remote.run_job(shell_job("echo no; exit 3"))
    endless = await remote.run_job(shell_job(WAITS).but(timeout_s=0.2))

    assert (failed.driver.exit_code, failed.driver.output, endless.driver.timed_out) == (3, "no\n", True)
    assert len(worker.jobs("began")) == 2


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
async def test_the_job_of_a_worker_that_ends_is_run_on_another(remote, hire, how):
    first = await hire("first")
    job = asyncio.create_task(remote.run_job(shell_job(WAITS)))
    await until(first.running)
    second = await hire("second")

    first.signal(how)
    await finish(second, "second")

    assert (await job).driver.output == "second"
    if how == signal.SIGTERM:
        assert await first.process.wait() == 0
        assert (first.jobs("handed back"), first.running()) == (first.jobs("began"), [])
        assert "Traceback" not in first.log


async def test_a_worker_that_hangs_is_given_up_and_what_it_does_on_waking_is_ignored(remote, hire):
    first = await hire("first")
    job = asyncio.create_task(remote.run_job(shell_job(WAITS)))
    await until(first.running)
    second = await hire("second")
    first.signal(signal.SIGSTOP)
    await finish(first, "late")
    await until(second.running)

    first.signal(signal.SIGCONT)
    await until(lambda: first.jobs("done") or first.jobs("withdrawn"))
    await finish(second, "current")

    assert (await job).driver.output == "current"


async def test_the_late_result_of_an_old_attempt_is_ignored(remote, server):
    old, new = asyncio.Event(), asyncio.Event()

    async def run_job(_):
        if old.is_set():
            new.set()
            await until_kept(server, 2, "AND ActivityType = 'devloop.parcel'")  # the late result is there first
            return JobResult(driver=CommandResult(exit_code=1, output="current"), files={})
        old.set()
        while not new.is_set():
            with suppress(asyncio.CancelledError):  # it has not heard
                await new.wait()
        return JobResult(driver=CommandResult(exit_code=0, output="late"), files={"big": random.randbytes(2**20)})

    async with worker_here(server, run_job):
        job = asyncio.create_task(remote.run_job(shell_job("true")))
        await old.wait()
        await until_kept(server, 1, "AND ActivityType = 'devloop.job'")
        client = await Connection(server).check()
        [given_up] = [each async for each in client.list_activities(f"{of(server)} AND ActivityType = 'devloop.job'")]
        await client.get_activity_handle(given_up.activity_id).terminate()

        result = await job

    assert (result.driver.output, result.files) == ("current", {})


async def test_a_cancelled_job_ends_on_the_worker_and_a_queued_one_never_begins(remote, hire, server):
    worker = await hire("worker", "--jobs", "1")
    running = asyncio.create_task(remote.run_job(shell_job(WAITS)))
    await until(worker.running)
    queued = asyncio.create_task(remote.run_job(shell_job(WAITS, files={"big": random.Random(0).randbytes(2**21)})))
    await until_kept(server, 2, "AND ActivityType = 'devloop.job'")

    for job in (queued, running):
        job.cancel()
        with pytest.raises(asyncio.CancelledError):
            await job

    await until(lambda: worker.jobs("withdrawn") and not worker.running())
    assert (await remote.run_job(shell_job("echo free"))).driver.output == "free\n"
    assert len(worker.jobs("began")) == 2
    assert "Traceback" not in worker.log
    await until_kept(server, 0)


async def test_busy_workers_are_waited_for_longer_than_absent_ones(server, hire):
    worker = await hire("worker", "--jobs", "1")
    remote = RemoteJobs(server, replace(BRISK, no_worker=3))
    running = asyncio.create_task(remote.run_job(shell_job(WAITS)))
    await until(worker.running)
    queued = asyncio.create_task(remote.run_job(shell_job("echo next")))

    ended, _ = await asyncio.wait([running, queued], timeout=12)
    await finish(worker, "first")

    assert not ended
    assert [(await job).driver.output for job in (running, queued)] == ["first", "next\n"]


async def test_a_workers_own_fault_is_told_with_its_name_and_without_its_secrets(remote, hire):
    worker = await hire("worker", OPENAI_API_KEY="dummy-key-0123456789")
    job = shell_job("true").but(packages=[Packages(stack="dummy-key-0123456789", pins=[])])

    with pytest.raises(EnvironmentFault, match="tried 5 times") as fault:
        await remote.run_job(job)

    assert f"On the worker {worker.process.pid}@" in str(fault.value)
    assert "No plugin provides the stack '[secret]'" in str(fault.value)
    assert "no use for these secrets" in worker.log
    assert "OPENAI_API_KEY" in worker.log
