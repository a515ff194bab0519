"""No worker, the wrong worker, no server or the wrong server: a bounded wait, and then the cause."""

import asyncio
import signal
from dataclasses import replace

import pytest

from devloop.api import CommandResult, EnvironmentFault, JobResult, UsageError
from devloop.workers.protocol import own_version
from devloop.workers.remote import Patience, RemoteJobs
from devloop.workers.server import Server
from tests.support import shell
from tests.workers.temporal import running_temporal, running_worker, shell_job, until, worker_here

pytestmark = pytest.mark.extended

HASTY = Patience(at_start=0, roll_call=2, no_worker=1)
JOB = shell_job("echo ran")


def worker_of(version, server):
    """One that gives its version as every job's output."""

    async def run_job(_):
        return JobResult(driver=CommandResult(exit_code=0, output=version), files={})

    return worker_here(server, run_job, version)


async def test_with_no_worker_a_job_ends_by_saying_where_one_is_missed(server):
    remote = RemoteJobs(server, HASTY)
    await remote.check()

    with pytest.raises(
        EnvironmentFault, match=f"No worker answers on the task queue '{server.task_queue}'.*waited 1 s"
    ):
        await remote.run_job(JOB)


async def test_a_worker_of_another_version_gets_no_job_and_is_named(server):
    patient = RemoteJobs(server, Patience(roll_call=2))
    async with worker_of("0.0.1", server):
        job = asyncio.create_task(patient.run_job(JOB))
        with pytest.raises(EnvironmentFault, match=r"No worker has this DevLoop's version.*\(DevLoop 0\.0\.1\)"):
            await RemoteJobs(server, replace(HASTY, no_worker=6)).run_job(JOB)

        async with worker_of(own_version(), server):
            assert (await job).driver.output == own_version()
            assert own_version() in await RemoteJobs(server).find_worker()


async def test_with_no_server_the_address_is_named():
    remote = RemoteJobs(Server(address := f"127.0.0.1:{shell.free_port()}"), HASTY)
    cause = rf"Temporal at {address} can't be reached \(Connection refused\)"

    with pytest.raises(UsageError, match=cause):
        await remote.check()
    with pytest.raises(EnvironmentFault, match=cause):
        await remote.run_job(JOB)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"namespace": "nowhere"}, "has no namespace 'nowhere'"),
        ({"tls": True}, "can't be reached .*DEVLOOP_TEMPORAL_TLS"),
        ({"api_key": "never-sent-in-the-clear"}, "can't be reached .*DEVLOOP_TEMPORAL_TLS"),
    ],
)
async def test_a_wrong_setting_is_named_at_the_start(server, mistake, cause):
    with pytest.raises(UsageError, match=cause):
        await RemoteJobs(replace(server, **mistake), HASTY).check()


async def test_a_server_without_standalone_activities_is_not_waited_for(tmp_path):
    with running_temporal(tmp_path, "--dynamic-config-value", "activity.enableStandalone=false") as (address, _):
        remote = RemoteJobs(Server(address), Patience(at_start=3600, no_worker=3600))

        with pytest.raises(UsageError, match="enableStandalone"):
            await remote.check()
        with pytest.raises(EnvironmentFault, match="enableStandalone"):
            await remote.run_job(JOB)


async def test_a_job_outlives_a_server_that_is_killed_and_comes_back_empty(tmp_path):
    port = shell.free_port()
    with running_temporal(tmp_path, port=port) as (address, first):
        async with running_worker(Server(address), tmp_path / "worker") as worker:
            job = asyncio.create_task(
                RemoteJobs(Server(address)).run_job(shell_job("until cat word; do sleep .05; done"))
            )
            [lost] = await until(worker.running)
            first.kill()
            first.wait()

            with running_temporal(tmp_path, port=port):
                [again] = await until(lambda: set(worker.running()) - {lost})
                (again / "word").write_text("again")

                assert (await job).driver.output.endswith("again")
                await until(lambda: not worker.running())


async def test_a_server_that_hangs_is_given_up_and_keeps_no_worker_from_stopping(tmp_path):
    with running_temporal(tmp_path) as (address, process):
        async with running_worker(Server(address), tmp_path / "worker") as worker:
            job = asyncio.create_task(RemoteJobs(Server(address), HASTY).run_job(shell_job("sleep 200")))
            await until(worker.running)

            process.send_signal(signal.SIGSTOP)
            worker.signal(signal.SIGTERM)

            with pytest.raises(EnvironmentFault, match="can't be reached"):
                await job
            assert await asyncio.wait_for(worker.process.wait(), 30) == 0
            assert worker.running() == []
            assert "Traceback" not in worker.log
