"""The cap on active projects; closing and reopening; commands that come late; a project's own models."""

from datetime import UTC, datetime, timedelta

import pytest

from devloop.cli.wiring import running_engine
from devloop.engine.services import Options
from devloop.records.messages import Message
from devloop.records.state.project import NewProject
from devloop.testing import greeter
from devloop.testing.driver import Driver
from tests.engine.parts import Held
from tests.support import words

one_at_a_time = pytest.mark.parametrize("options", [Options(max_active_projects=1)], ids=["one"])


@one_at_a_time
async def test_projects_past_the_cap_see_their_place_and_start_in_order(start, script, engine, model):
    script["pm/init"] = held = Held(greeter.PRD)
    first, second, third, fourth = [await start() for _ in range(4)]
    await fourth.until(lambda: held.asked and fourth.outcome == "queued")
    assert [project.state.stop.headline[-2] for project in (second, third, fourth)] == ["1", "2", "3"]
    assert "goes on by itself" in (await fourth.say("/resume")).told

    assert (await second.say("/pause")).outcome == "paused"
    await fourth.until(lambda: "place 2" in fourth.state.stop.headline)
    assert len(model.requests) == 1
    held.let_go()
    await engine.at_rest()

    assert [project.outcome for project in (first, second, third, fourth)] == [
        "shipped",
        "paused",
        "shipped",
        "shipped",
    ]
    assert third.state.agents["integrator"].updated_at <= fourth.state.agents["pm"].started_at
    assert sum("queue, at place" in notice.headline for notice in fourth.folder.notices()) == 1


@one_at_a_time
async def test_the_queue_outlives_a_restart_in_its_order(wordy, script, services, tmp_path):
    script["pm/init"] = [held := Held(), greeter.PRD]
    async with running_engine(tmp_path, services) as engine:
        projects = [await Driver.start(engine, words.REQUIREMENT) for _ in range(3)]
        await projects[2].until(lambda: held.asked and projects[2].outcome == "queued")
    async with running_engine(tmp_path, services) as engine:
        await engine.pick_up()
        await engine.at_rest()

    assert [project.outcome for project in projects] == ["recovery", "shipped", "shipped"]
    assert projects[1].state.agents["integrator"].updated_at <= projects[2].state.agents["pm"].started_at


@one_at_a_time
async def test_a_project_that_comes_during_start_up_joins_the_end_of_the_queue(wordy, script, services, tmp_path):
    script["pm/init"] = [held := Held(), greeter.PRD]
    async with running_engine(tmp_path, services) as engine:
        _, waiting = [await Driver.start(engine, words.REQUIREMENT) for _ in range(2)]
        await waiting.until(lambda: held.asked and waiting.outcome == "queued")
    async with running_engine(tmp_path, services) as engine:
        await engine.restore_queue()
        newcomer = await Driver.build(engine, words.REQUIREMENT)
        assert newcomer.outcome == "queued"
        await engine.pick_up()
        await engine.at_rest()

    assert waiting.state.agents["integrator"].updated_at <= newcomer.state.agents["pm"].started_at


async def test_closing_pauses_and_reopening_lifts_only_that_pause(start, script):
    script["pm/init"] = held = Held(greeter.PRD)
    project = await start()
    await project.until(lambda: held.asked)

    assert (await project.say("Closed.", "closed")).outcome == "paused"
    await project.until(lambda: held.hung_up)
    await project.send("Reopened.", "reopened")
    await project.until(lambda: held.asked == 2)
    await project.say("/pause")
    await project.say("Closed.", "closed")
    assert (await project.say("Reopened.", "reopened")).outcome == "paused"

    held.let_go()
    await project.say("/resume")
    assert (await project.say("Closed.", "closed")).outcome == "shipped"


async def test_a_command_older_than_the_last_one_is_dropped_but_its_feedback_is_not(build, engine):
    project = await build()
    await project.say("/budget tokens 9M")

    earlier = datetime.now(UTC) - timedelta(minutes=1)
    await engine.send(project.id, Message(id="late", kind="comment", author="ann", text="Hm.\n/abandon", at=earlier))

    assert (await project.rest()).outcome == "shipped"
    assert any("was dropped" in notice.headline for notice in project.folder.notices())
    assert project.calls("pm")[-1] == ("incremental", None)


async def test_a_model_that_the_operator_does_not_offer_stops_the_project_by_name(wordy, engine):
    models = {"pm": "openai:stand-in", "architect": "openai:other"}
    created = await engine.create(NewProject(text=words.REQUIREMENT, owner="ann", models=models))

    project = await Driver(engine, created.id).rest()

    assert (project.outcome, project.state.prd.rev) == ("provider", 1)
    assert "openai:other" in project.told
