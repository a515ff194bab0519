"""No worker, the wrong worker, no server or the wrong server: a bounded wait, and then the cause."""

import asyncio
import signal
from dataclasses import replace

import pytest

from devloop.api import EnvironmentFault, UsageError
from devloop.workers.protocol import own_version
from devloop.workers.remote import Patience, RemoteJobs
from devloop.workers.server import Server
from tests.support import shell
from tests.workers.temporal import WAITS, answering, running_temporal, running_worker, until, worker_here

pytestmark = pytest.mark.extended

HASTY = Patience(at_start=0, roll_call=2, no_worker=1)


async def test_with_no_worker_a_job_ends_by_saying_where_one_is_missed(server, jobs):
    remote = RemoteJobs(server, HASTY)
    await remote.check()

    with pytest.raises(
        EnvironmentFault, match=f"No worker answers on the task queue '{server.task_queue}'.*waited 1 s"
    ):
        await jobs.run(remote)


async def test_a_worker_of_another_version_gets_no_job_and_is_named(server, jobs):
    patient = RemoteJobs(server, Patience(roll_call=2))
    async with worker_here(server, answering("another's"), "0.0.1"):
        job = jobs.start(patient)
        with pytest.raises(EnvironmentFault, match=r"No worker has this DevLoop's version.*\(DevLoop 0\.0\.1\)"):
            await jobs.run(RemoteJobs(server, replace(HASTY, no_worker=6)))

        async with worker_here(server, answering("its own")):
            assert await job == "its own"
            assert own_version() in await RemoteJobs(server).find_worker()


async def test_with_no_server_the_address_is_named(jobs):
    remote = RemoteJobs(Server(address := f"127.0.0.1:{shell.free_port()}"), HASTY)
    cause = rf"Temporal at {address} can't be reached \(Connection refused\)"

    with pytest.raises(UsageError, match=cause):
        await remote.check()
    with pytest.raises(EnvironmentFault, match=cause):
        await jobs.run(remote)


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


async def test_a_server_without_standalone_activities_is_not_waited_for(jobs, tmp_path):
    with running_temporal(tmp_path, "--dynamic-config-value", "activity.enableStandalone=false") as (address, _):
        remote = RemoteJobs(Server(address), Patience(at_start=3600, no_worker=3600))

        with pytest.raises(UsageError, match="enableStandalone"):
            await remote.check()
        with pytest.raises(EnvironmentFault, match="enableStandalone"):
            await jobs.run(remote)


async def test_a_job_outlives_a_server_that_comes_back_empty_and_one_that_hangs_is_given_up(jobs, tmp_path):
    port = shell.free_port()
    with running_temporal(tmp_path, port=port) as (address, first):
        async with running_worker(Server(address), tmp_path / "worker") as worker:
            job = jobs.start(RemoteJobs(Server(address)), WAITS)
            [lost] = await until(worker.running)
            first.kill()
            first.wait()

            with running_temporal(tmp_path, port=port) as (_, second):
                [again] = await until(lambda: set(worker.running()) - {lost})
                (again / "word").write_text("again")
                assert await job == "again"
                await until(lambda: not worker.running())

                job = jobs.start(RemoteJobs(Server(address), HASTY), WAITS)
                await until(worker.running)
                second.send_signal(signal.SIGSTOP)
                worker.signal(signal.SIGTERM)

                with pytest.raises(EnvironmentFault, match="can't be reached"):
                    await job
                assert await asyncio.wait_for(worker.process.wait(), 30) == 0
                assert worker.running() == []
                assert "Traceback" not in worker.log
