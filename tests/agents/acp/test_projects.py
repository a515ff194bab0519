"""Whole projects, with a tiny ACP agent in every role that a test names."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from devloop.agents.pool import SessionPool
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.housekeeping.housekeeper import Housekeeper
from devloop.engine.services import Options
from devloop.records.prd.model import Question
from devloop.store.transcripts import call_ids, transcript_of
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import DONE, codes
from devloop.testing.scripted import ModelReply, reply, shell, write
from tests.agents.acp.support import TINY, backend_for, until


@pytest.fixture
def options():
    return Options(backend="tiny")


@pytest.fixture
def later():
    return [timedelta()]


@pytest.fixture
def services(services, model, cache_dir, options, later):
    both = assemble(services.plugins.backends["builtin"], cache_dir, options, outside=[backend_for(TINY, model)])
    return replace(both, sessions=SessionPool(2), clock=lambda: datetime.now(UTC) + later[0])


@pytest.mark.extended
async def test_a_project_ships_through_a_crowded_pool_and_leaves_no_session(engine, services, script, model):
    script["coder/implement"] = codes(greeter.service('"Bye"'))
    project = await Driver.build(engine)
    assert project.outcome == "shipped", project.told
    assert project.calls("coder") == [("implement", "greet-be"), ("retry", "greet-be")]
    assert project.state.project.token_used == sum(request.tokens for request in model.requests)
    assert {request.turn for request in model.requests} == {1}
    await until(lambda: not services.sessions.live)


@pytest.mark.parametrize("options", [Options(backend="tiny"), Options()], ids=["acp", "builtin"])
async def test_a_session_is_reused_without_its_history_until_it_is_swept(engine, services, script, model, later):
    async def session_after(comment):
        await project.say(comment)
        return project.state.agents["pm"].session_id

    script["pm/init"] = Question.model_validate({"question": "In which language?"})
    project = await Driver.build(engine)
    first = project.state.agents["pm"].session_id

    later[0] = timedelta(minutes=29)
    await Housekeeper(engine, UTC).make_round()
    assert await session_after("Any.") == first
    assert [(request.call.ordinal, request.turn) for request in model.requests] == [(1, 1), (2, 1)]
    for call_id, request in zip(call_ids(project.folder), model.requests, strict=True):
        *sent, answer = transcript_of(project.folder, call_id).parts
        assert request.prompt in [part.text for part in sent]
        assert (answer.kind, "In which language?" in answer.text) == ("tool_call", True)

    later[0] = timedelta(minutes=60)
    await Housekeeper(engine, UTC).make_round()
    assert services.sessions.live == []
    assert await session_after("Really, any.") not in (first, None)

    assert services.sessions.live
    await project.say("/abandon")
    await until(lambda: not services.sessions.live)


@pytest.mark.extended
async def test_sessions_end_with_the_engine(tmp_path, services):
    async with running_engine(tmp_path, services) as engine:
        await Driver.build(engine, require_approval=True)
        assert len(services.sessions.live) == 2
    assert services.sessions.live == []


@pytest.mark.extended
async def test_a_refused_key_and_a_spent_budget_stop_the_project_and_cost_no_attempt(engine, script, model):
    code = write(greeter.CODE, f"{greeter.service()}\n# ruff: noqa\n")
    script["coder"] = [ModelReply(status=401), reply(code, shell("true"))]
    project = await Driver.build(engine, token_budget=30_000)
    assert (project.outcome, "OPENAI_API_KEY was refused" in project.told) == ("provider", True)

    await project.say("/resume")
    assert project.outcome == "token_budget"
    assert project.state.project.token_used < 30_000 + max(request.tokens for request in model.requests)

    script["coder"] = reply(DONE)  # the draft was kept
    await project.say("/budget tokens 1M\n/resume")
    assert project.outcome == "shipped", project.told
    assert {request.call.ordinal for request in model.requests if request.call.role == "coder"} == {1}
