"""Going on after a restart: the journal, resume tokens, and `recovery = "auto"`."""

from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from devloop.cli.wiring import running_engine
from devloop.engine.services import Options
from devloop.records.roles.agent_state import Todolist
from devloop.testing.driver import Driver
from devloop.testing.scripted import ToolCall, reply, shell, write
from tests.engine.parts import Held, requests
from tests.support import words
from tests.support.words import UNIT, codes

CODER = f"coder@{UNIT}"
DRAFT = f"units/{UNIT}/draft"


@pytest.fixture
def life(wordy, services, tmp_path):
    """One life of the engine: it starts the project, or picks it up."""

    @asynccontextmanager
    async def live(later=timedelta()):
        async with running_engine(tmp_path, replace(services, clock=lambda: datetime.now(UTC) + later)) as engine:
            await engine.pick_up()
            known = engine.data.project_ids()
            yield Driver(engine, known[0]) if known else await Driver.start(engine, words.REQUIREMENT)

    return live


async def test_no_finished_request_is_made_again_and_only_the_interrupted_command_is_run_again(life, script, model):
    plan = ToolCall("write_todolist", {"items": ["Count", "Write"]})
    tick = ToolCall("update_todo_item", {"id": "step-001", "status": "done"})
    hangs_once = shell("echo x >> second.txt; [ $(wc -l < second.txt) = 2 ] || sleep 100")
    script["coder"] = [reply(plan, tick), reply(shell("echo x >> first.txt"), hangs_once), codes()]
    script["tester"] = [words.checks(then=shell("true")), held := Held(), reply(words.DONE)]
    async with life() as project:
        await project.until(lambda: held.asked and any((project.root / DRAFT).rglob("second.txt")))
    assert project.state.agents[CODER].status == "paused"

    async with life() as project:
        assert (await project.say("/resume")).outcome == "shipped"

    coder, tester = requests(model, "coder"), requests(model, "tester")
    assert [request.turn for request in coder] == [1, 2, 3]
    assert coder[2].prompt == coder[0].prompt
    assert [request.turn for request in tester] == [1, 2, 2], "its files were kept, and the request in flight repeated"
    assert [project.file(f"{name}.txt") for name in ("first", "second")] == ["x\n", "x\nx\n"]
    todolist = project.folder.read(f"agent-state/{CODER}-todo.json", Todolist)
    assert [(item.description, item.status) for item in todolist.items] == [("Count", "done"), ("Write", "done")]
    assert not list(project.root.glob("agent-state/journals/*"))


async def test_a_call_stopped_by_the_budget_goes_on_where_it_was(wordy, engine, script, model):
    script["architect/generate"] = [reply(text="Thinking. " * 20_000), words.design()]
    project = await Driver.build(engine, words.REQUIREMENT, token_budget=20_000)
    assert project.outcome == "token_budget"

    await project.say("/budget tokens 1M\n/resume")

    assert (project.outcome, [request.turn for request in requests(model, "architect")]) == ("shipped", [1, 2])


@pytest.mark.parametrize("hours", [23, 25])
async def test_a_resume_token_lasts_a_day_and_then_the_draft_is_archived(life, script, hours):
    script["coder"] = [reply(write("half.py", "DONE = 0.5")), held := Held(), codes()]
    async with life() as project:
        await project.until(lambda: held.asked)

    async with life(timedelta(hours=hours)) as project:
        await project.say("/resume")

    assert ("half.py" in project.product("ls-tree", project.shipped)) == (hours < 24)
    assert len(list(project.root.glob("history/removed/*/draft/**/half.py"))) == (hours > 24)


@pytest.mark.parametrize("options", [Options(recovery="auto")], ids=["auto"])
async def test_auto_goes_on_by_itself_but_asks_when_stopped_twice_at_one_point(life, script):
    script["architect/generate"] = designing = Held(words.design())
    script["coder"] = coding = Held(codes())
    async with life() as project:
        await project.until(lambda: designing.asked == 1)
    async with life() as project:
        await project.until(lambda: designing.asked == 2)
        assert not project.folder.notices()
        designing.let_go()
        await project.until(lambda: coding.asked == 1 and project.state.units[UNIT].suite)
    async with life() as project:
        await project.until(lambda: coding.asked == 2)

    async with life() as project:
        assert ((await project.rest()).outcome, coding.asked) == ("recovery", 2)
        coding.let_go()
        assert (await project.say("/resume")).outcome == "shipped"
