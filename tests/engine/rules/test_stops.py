"""Stops that are no unit's fault: each says why, loses nothing, and has a way out."""

import asyncio
import errno
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from devloop.api import EnvironmentFault
from devloop.store import files
from devloop.testing import greeter
from devloop.testing.scripted import ModelReply, ToolCall, reply, submit
from devloop_plugins.roles.architect import Architect
from tests.engine.parts import Held, in_the_sandbox, requests, troubled, with_plugin
from tests.support import words
from tests.support.words import UNIT, codes

FIRST_TRY = ["coding", "testing", "passed"]


async def test_a_busy_provider_is_waited_for_and_a_refused_key_blocks_at_once(build, script, model):
    script["pm/init"] = [ModelReply(status=429), ModelReply(status=529), greeter.PRD]
    script["coder"] = [ModelReply(status=529), ModelReply(status=401), codes()]

    project = await build()

    assert (project.outcome, len(requests(model, "coder"))) == ("provider", 2)
    assert "OPENAI_API_KEY" in project.told
    assert ((await project.say("/resume")).outcome, project.moves(UNIT)) == ("shipped", FIRST_TRY)


async def test_a_pm_answer_that_lacks_a_field_is_cut_off_or_is_prose_is_asked_again_then_blocks(build, script, model):
    whole = submit(greeter.PRD)
    lacking = ToolCall(whole.name, {name: value for name, value in whole.arguments.items() if name != "features"})
    script["pm/init"] = [reply(lacking), ModelReply(calls=[whole], cut_off=True), reply(text="A PRD."), greeter.PRD]

    project = await build()

    _, second, third = (request.latest for request in model.requests)
    assert ("features" in second, "cut off" in third) == (True, True)
    assert (project.outcome, "The reply had no answer" in project.told) == ("invalid_answer", True)

    await project.say("Keep it short.")

    prd = project.state.prd
    assert (project.outcome, prd.requirement) == ("shipped", words.REQUIREMENT)
    assert [said.text for said in prd.feedback] == ["Keep it short."]


async def test_a_design_that_calls_routes_that_no_contract_has_is_asked_again_then_blocks(build, script, model):
    [case] = greeter.DESIGN.cases
    astray = greeter.DESIGN.but(cases=[case.but(steps=[case.steps[0].but(call="GET /farewell")])])
    script["architect/generate"] = [astray] * 3 + [words.design()]

    project = await build()

    assert "no contract exports GET /farewell" in model.requests[-1].latest
    assert (project.outcome, "GET /farewell" in project.told) == ("invalid_answer", True)
    assert (await project.say("/resume")).outcome == "shipped"


@with_plugin(roles=[troubled(Architect(), None, ZeroDivisionError("a plugin's bug"))])
async def test_a_crash_is_fatal_is_not_retried_and_loses_no_feedback(build, script, logs):
    script["pm/incremental"] = words.revision()
    project = await (await build()).say("One thing.")

    agent = json.loads((project.root / "agent-state/architect.json").read_text())
    error = {"code": "ZeroDivisionError", "message": "a plugin's bug"}
    assert (project.outcome, project.events("fatal")) == ("fatal", [error])
    assert (agent["status"], agent["error"].items() >= error.items()) == ("error", True)
    assert any(isinstance(entry.get("exc_info"), ZeroDivisionError) for entry in logs)
    todolist = json.loads((project.root / "agent-state/architect-todo.json").read_text())
    assert todolist["items"][0]["status"] == "failed"

    script["pm/incremental"] = words.revision("Another.")
    assert (await project.say("Another thing.")).outcome == "fatal"
    await project.say("/resume")

    assert project.tags == ["shipped-v1-1", "shipped-v3-2"]
    assert project.state.prd.peoples_words == f"{words.REQUIREMENT}\nOne thing.\nAnother thing."


@pytest.mark.extended
@in_the_sandbox
@pytest.mark.parametrize(("status", "outcome"), [(503, "environment"), (404, "invalid_answer")])
async def test_an_index_that_is_down_stops_the_project_and_a_missing_package_goes_to_the_architect(
    build, script, model, aiohttp_server, monkeypatch, status, outcome
):
    async def answer(_):
        return web.Response(status=status)

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    url = str((await aiohttp_server(app)).make_url("/simple"))
    for name, value in {"DEFAULT_INDEX": url, "HTTP_RETRIES": "0", "NO_CONFIG": "1"}.items():
        monkeypatch.setenv(f"UV_{name}", value)
    script["architect/generate"] = words.design(packages=["imaginary"])

    project = await build()

    assert (project.outcome, project.calls("coder")) == (outcome, [])
    assert ("can't be installed" in model.requests[-1].latest) == (status == 404)


async def test_waiting_for_packages_is_not_an_agents_time(build, services, monkeypatch):
    @asynccontextmanager
    async def slow_to_fail(*_, **__):
        await asyncio.sleep(1.2)
        raise EnvironmentFault("the index went away")
        yield

    project = await build(require_approval=True)
    monkeypatch.setattr(services.environments, "workspace", slow_to_fail)

    await project.say("/budget agent time 1s\n/approve")

    assert (project.outcome, "the index went away" in project.told) == ("environment", True)
    assert "failed" not in project.moves(UNIT)


async def test_a_verdict_that_could_not_be_run_is_not_red_and_costs_no_further_request(
    start, script, installing, model
):
    script["coder"] = coder = Held(codes())
    project = await start()
    await project.until(lambda: coder.asked and project.state.units[UNIT].suite)
    installing.append(EnvironmentFault("bubblewrap could not start"))
    coder.let_go()
    await project.rest()
    asked = len(model.requests)

    assert (project.outcome, "bubblewrap could not start" in project.told) == ("environment", True)
    await project.say("/resume")
    assert (project.outcome, project.moves(UNIT)) == ("shipped", FIRST_TRY)
    assert [request.call.role for request in model.requests[asked:]] == ["reviewer"]


async def test_a_failed_commit_is_a_warning_but_nothing_ships_until_it_is_made(start, script):
    script["coder"] = coder = Held(codes())
    project = await start()
    await project.until(lambda: coder.asked)
    lock = (project.root / ".git/index.lock").open("w")  # held, as by a git that is running
    coder.let_go()
    await project.rest()

    assert (project.outcome, project.state.units[UNIT].status, project.tags) == ("storage", "passed", [])
    assert "index.lock" in project.told
    assert "git_commit_failed" in [entry.kind for entry in project.folder.timeline()]

    lock.close()
    assert (await project.say("/resume")).outcome == "shipped"
    assert f"code({UNIT}): implement · attempt 1" in project.subjects


async def test_a_full_disk_is_reported_although_the_stop_cannot_be_stored(start, script, engine, monkeypatch):
    def disk_full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    heard = []
    script["coder"] = coder = Held(codes())
    project = await start()
    await project.until(lambda: coder.asked)
    engine.subscribe(heard.append)
    monkeypatch.setattr(files, "replace", disk_full)
    coder.let_go()
    await project.rest()

    state = engine.snapshot(project.id)
    assert (state.project.blocked_reason, state.running_agents) == ("storage", [])
    assert "No space left" in state.stop.log
    assert [event.data["reason"] for event in heard if event.name == "human_intervention_needed"] == ["storage"]
    await project.say("/status")
    assert engine.snapshot(project.id).project.blocked_reason == "storage"

    monkeypatch.undo()
    await project.say("/resume")

    assert (project.outcome, project.moves(UNIT)) == ("shipped", FIRST_TRY)
    assert not any("not blocked" in notice.headline for notice in project.folder.notices())
