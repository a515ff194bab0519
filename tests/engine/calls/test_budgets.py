"""Budgets: tokens, the daily cap and the wall clock."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from devloop.cli.wiring import running_engine
from devloop.testing.driver import Driver
from devloop.testing.scripted import reply, shell
from devloop_plugins.roles.coder import Coder
from devloop_plugins.roles.pm import ProductManager
from tests.engine.parts import LATE, Held, troubled, with_plugin
from tests.support import words
from tests.support.words import UNIT, checks, codes


async def test_spending_stops_within_one_request_per_agent_and_goes_on_with_a_new_budget(start, script, model):
    script["architect/generate"] = words.design(
        words.unit("a-be"), words.unit("b-be"), words.unit(needs=["a-be", "b-be"])
    )
    script["coder"] = script["tester"] = endless = Held(reply(shell("true")))
    project = await start()
    await project.until(lambda: endless.asked == 4)
    await project.send(f"/budget tokens {project.state.project.token_used + 1}")
    await project.until(project.folder.notices)

    endless.let_go()
    await project.rest()

    assert (project.outcome, endless.asked, endless.hung_up) == ("token_budget", 4, 0)
    assert project.state.project.token_used == sum(request.tokens for request in model.requests)
    assert "/budget tokens" in project.told
    for text in ("Why?", "/resume"):
        assert ((await project.say(text)).outcome, len(model.requests)) == ("token_budget", 6)

    script["coder"], script["tester"] = codes(), checks()
    assert "/resume" in (await project.say("/budget tokens 1M")).told
    assert (await project.say("/resume")).outcome == "shipped"
    assert [unit.retries for unit in project.state.units.units] == [0, 0, 0]


async def test_the_suggested_line_raises_a_budget_and_never_lowers_one(build):
    project = await build(token_budget=100)
    line = project.state.stop.suggestions[0].type

    assert (await project.say(line)).state.project.token_budget == 2 * project.state.project.token_used
    assert (await project.say(f"/budget tokens 1M\n{line}")).state.project.token_budget == 1_000_000


@with_plugin(roles=[troubled(ProductManager(), LATE, LATE)])
async def test_longer_calls_are_longer_than_those_that_ran_out(build):
    project = await build(agent_wallclock_ms=3_600_000)
    line = project.state.stop.suggestions[0].type

    assert (await project.say(line)).state.project.agent_wallclock_ms == 7_200_000
    assert (await project.say(f"/budget agent time 5h\n{line}")).state.project.agent_wallclock_ms == 18_000_000


async def test_the_daily_cap_is_shared_by_an_accounts_projects_and_lifts_at_midnight(wordy, services, tmp_path, model):
    now = datetime(2026, 5, 13, 23, 59, tzinfo=UTC)
    capped = replace(services, options=replace(services.options, daily_token_cap=1), clock=lambda: now)

    async with running_engine(tmp_path, capped) as engine:
        first, second = await Driver.build(engine), await Driver.build(engine)
        assert (first.outcome, second.outcome, len(model.requests)) == ("token_budget", "token_budget", 1)
        assert "daily cap" in second.told

    async with running_engine(tmp_path, capped) as engine:
        second = await Driver(engine, second.id).say("/resume")
        assert len(model.requests) == 1
        now += timedelta(minutes=1)
        await second.say("/resume")
        assert second.state.prd.rev == 1


async def never_ends(*_):
    await asyncio.Event().wait()


@with_plugin(roles=[troubled(Coder(), *[never_ends] * 3)])
async def test_a_call_is_ended_by_its_wall_clock_and_the_second_in_a_row_blocks_the_unit(start, extras):
    project = await start()
    await project.until(lambda: extras.roles[0].calls and project.state.units[UNIT].suite)

    await project.say("/pause\n/budget agent time 50ms\n/resume")

    assert project.moves(UNIT) == ["coding", "failed", "coding", "failed", "blocked"]
    assert all(text in project.told for text in ("ran out of time", "/budget agent time at least 30m"))
    assert (await project.say("/budget agent_wallclock_ms 30m\n/resume")).outcome == "shipped"


@with_plugin(roles=[troubled(Coder(), LATE, None, LATE)])
async def test_timeouts_that_are_not_in_a_row_only_spend_attempts(build, script):
    script["coder"] = [codes(word="'no'"), codes()]

    project = await build()

    assert f"code({UNIT}): retry · attempt 4" in project.subjects


@with_plugin(roles=[troubled(ProductManager(), LATE, LATE, LATE)])
async def test_a_role_without_a_unit_is_also_tried_once_more_after_a_timeout(build):
    project = await build()

    assert (project.outcome, len(project.calls("pm"))) == ("invalid_answer", 2)
    assert "ran out of time twice" in project.told
    assert (await project.say("/resume")).outcome == "shipped"
