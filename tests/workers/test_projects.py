"""Whole projects whose jobs run on workers."""

import asyncio
import signal
from typing import get_args

import pytest

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.api import RoleName
from devloop.cli.wiring import assemble
from devloop.sandbox.sandbox import Sandbox
from devloop.store.data_dir import DataDir
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import writes_tests
from devloop.workers.remote import Patience, RemoteJobs
from tests.support import shell
from tests.workers.temporal import running_worker, settings_of, until, worker_here

pytestmark = pytest.mark.extended


@pytest.fixture
def patience():
    return Patience()


@pytest.fixture
def services(model, cache_dir, options, server, patience):
    backend = BuiltinBackend(dict.fromkeys(get_args(RoleName), model.choice()))
    return assemble(backend, cache_dir, options, remote=RemoteJobs(server, patience))


def created_at(folder):
    return folder.project().created_at


@pytest.mark.timeout(900)
async def test_the_demo_ships_on_two_workers_although_one_is_killed_in_the_middle_of_a_job(server, tmp_path, cache_dir):
    demo = [shell.DEVLOOP, "demo", "--exit", "--data-dir", tmp_path / "demo"]
    async with (
        running_worker(server, tmp_path / "doomed", "--jobs", "1") as doomed,
        running_worker(server, tmp_path / "lasting", "--jobs", "1") as lasting,
        shell.started(*demo, cwd=tmp_path, DEVLOOP_CACHE_DIR=cache_dir, **settings_of(server)) as process,
    ):
        ending = asyncio.create_task(shell.ended(process))
        await until(lambda: (doomed.jobs("done") and doomed.running()) or ending.done())
        doomed.signal(signal.SIGKILL)
        ended = await ending

    assert ended.code == 0, ended
    assert "shipped-v1-1, shipped-v2-2, final-v2" in ended.out
    assert len(doomed.jobs("began")) - 1 == len(doomed.jobs("done")) > 0
    assert lasting.jobs("done")
    assert f"The worker {doomed.process.pid}@" in ended.err + ended.out
    assert all(list(worker.home.glob("cache/packages/python-*/pyvenv.cfg")) for worker in (doomed, lasting))
    # Red only where the recording is wrong on purpose, as without workers.
    data = DataDir(tmp_path / "demo")
    events, fix = (folder.events() for folder in sorted(map(data.folder, data.project_ids()), key=created_at))
    assert [e.data["ok"] for e in fix if e.name == "unit.result"] == [True]
    assert [e.data["unit_id"] for e in events if e.name == "unit.result" and not e.data["ok"]] == ["urls-mw"]
    assert [e.data["ok"] for e in events if e.name == "integration.result"] == [False, True, True]


@pytest.mark.parametrize(("command", "outcome"), [("/pause", "paused"), ("/abandon", "abandoned")])
async def test_a_command_ends_the_job_on_the_worker(engine, script, server, tmp_path, cache_dir, command, outcome):
    script["tester"] = writes_tests("import time\n" + greeter.greeting_test() + "    time.sleep(3600)\n")
    async with running_worker(server, tmp_path / "worker", DEVLOOP_CACHE_DIR=cache_dir) as worker:
        project = await Driver.start(engine)
        await until(worker.running)

        await project.say(command)

        await until(lambda: worker.jobs("withdrawn") and not worker.running())
        assert (project.outcome, worker.jobs("done"), project.events("unit.result")) == (outcome, [], [])


@pytest.mark.parametrize("patience", [Patience(roll_call=2, no_worker=4)])
async def test_with_no_worker_a_project_stops_and_later_goes_on_with_no_retry_spent(
    engine, server, tmp_path, cache_dir
):
    project = await Driver.build(engine)
    assert project.outcome == "environment"
    assert "Start `devloop worker`" in project.told

    async with running_worker(server, tmp_path / "worker", DEVLOOP_CACHE_DIR=cache_dir):
        await project.say("/resume")

    assert project.outcome == "shipped"
    assert [result["ok"] for result in project.events("unit.result")] == [True]
    assert project.calls("coder") == [("implement", "greet-be")]


async def test_the_integrators_clock_stands_still_while_its_job_waits(engine, services, server, cache_dir):
    sandbox, limit_s = Sandbox(services.plugins.stacks, cache_dir), 20

    async def run_job(job):
        if job.timeout_s == limit_s:
            await asyncio.sleep(limit_s + 1)
        return await sandbox.run_job(job)

    async with worker_here(server, run_job):
        project = await Driver.build(engine, integrator_wallclock_ms=limit_s * 1000)

    assert project.outcome == "shipped"
    [done] = [event for event in project.events("agent.done") if event["agent"] == "integrator"]
    assert done["duration_ms"] > limit_s * 1000
    assert [result["ok"] for result in project.events("integration.result")] == [True]
