"""Whole projects whose jobs run on workers."""

import asyncio

import pytest

from devloop.api import PlayJob
from devloop.cli.wiring import assemble, running_engine
from devloop.testing.driver import Driver
from devloop.workers.remote import Patience, RemoteJobs
from tests.workers.temporal import running_worker, until, worker_here

pytestmark = pytest.mark.extended


@pytest.fixture
def on_workers(services, cache_dir, server, tmp_path):
    """Runs a second engine, which sends its jobs out."""

    def on_workers(patience=None):
        backend, remote = services.plugins.backends["builtin"], RemoteJobs(server, patience)
        policy = services.environments._policy
        return running_engine(
            tmp_path / "remote", assemble(backend, cache_dir, services.options, remote=remote, install_policy=policy)
        )

    return on_workers


def results(project):
    """Returns all that a project's jobs decided."""
    units = [(each["ok"], each["passed"], each["total"]) for each in project.events("unit.result")]
    runs = [
        (each["ok"], [failure["mismatch"] for failure in each["failures"]])
        for each in project.events("integration.result")
    ]
    return project.outcome, project.tags, units, runs, project.product("rev-parse", f"{project.shipped}^{{tree}}")


@pytest.mark.timeout(600)
async def test_two_workers_give_new_software_the_results_of_a_local_run(
    engine, on_workers, server, tmp_path, remembered_jobs, monkeypatch
):
    local = await Driver.build(engine)
    monkeypatch.undo()  # no job is remembered any longer
    async with (
        running_worker(server, tmp_path / "one", "--jobs", "1", DEVLOOP_CACHE_DIR=tmp_path / "cache") as one,
        running_worker(server, tmp_path / "other", "--jobs", "1", DEVLOOP_CACHE_DIR=tmp_path / "cache") as other,
        on_workers() as coordinator,
    ):
        remote = await Driver.build(coordinator)

    assert results(remote) == results(local)
    assert (remote.outcome, bool(one.jobs("done")), bool(other.jobs("done"))) == ("shipped", True, True)


@pytest.mark.parametrize(("command", "outcome"), [("/pause", "paused"), ("/abandon", "abandoned")])
async def test_a_command_ends_the_job_on_the_worker(on_workers, server, command, outcome):
    states = []

    async def run(store, job):
        states.append("running")
        try:
            await asyncio.Future()
        finally:
            states.append("ended")

    async with worker_here(server, run), on_workers() as engine:
        project = await Driver.start(engine)
        await until(lambda: states)

        await project.say(command)

        await until(lambda: "ended" in states)
        assert (project.outcome, states, project.events("unit.result")) == (outcome, ["running", "ended"], [])


async def test_waiting_for_a_worker_costs_no_retry_and_none_of_the_integrators_time(on_workers, services, server):
    limit_s = 3

    async def run(store, job):
        if not isinstance(job, PlayJob):
            return await services.environments.run(store, job)
        await asyncio.sleep(limit_s + 1)
        return await services.environments.play(store, job.but(timeout_s=120))

    async with on_workers(Patience(roll_call=2, no_worker=1)) as engine:
        project = await Driver.build(engine, integrator_wallclock_ms=limit_s * 1000)
        assert project.outcome == "environment"
        assert "Start `devloop worker`" in project.told

        async with worker_here(server, run):
            await project.say("/resume")

    assert project.outcome == "shipped", project.told
    assert project.calls("coder") == [("implement", "greet-be")]
    assert [result["ok"] for name in ("unit", "integration") for result in project.events(f"{name}.result")] == [
        True
    ] * 2
    [done] = [event for event in project.events("agent.done") if event["agent"] == "integrator"]
    assert done["duration_ms"] > limit_s * 1000
