"""The budget in dollars, and counts that outlive a kill or a damaged file."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from devloop.agents.models.choice import Price
from devloop.api import format_dollars, parse_dollars
from devloop.cli.wiring import running_engine
from devloop.records.prd.model import Question
from devloop.store.ledger import Ledger
from devloop.store.transcripts import call_ids, transcript_of
from devloop.testing.driver import Driver
from devloop.testing.scripted import reply, shell
from tests.engine.parts import Held
from tests.support import words

A_QUESTION = Question.model_validate({"question": "Which word?"})


@pytest.fixture
def services(services):
    """Each token costs a thousandth of a cent."""
    models = services.plugins.backends["builtin"].models
    models.update({role: replace(choice, price=Price(input=10, output=10)) for role, choice in models.items()})
    return services


@pytest.mark.parametrize(
    ("dollars", "spellings"),
    [
        (5, ["5", "$5", "5$", " $ 5.00 ", "5 dollars", "USD 5", "US$5", "＄５"]),
        (1250.5, ["1250.5", "$1,250.50"]),
        (1000, ["1,000", "1k"]),
        (0.005, ["0.005", ".005"]),
        (None, ["0", "$0.00", "-5", "5,50", "5.000", "€5", "5 euros", "nan", "1e3", "5m", "$", ""]),
    ],
)
def test_dollars_are_read_as_people_type_them(dollars, spellings):
    assert [parse_dollars(each) for each in spellings] == [dollars] * len(spellings)
    assert dollars is None or parse_dollars(format_dollars(dollars)) == dollars


async def test_spending_stops_within_one_request_per_agent_of_the_dollar_budget(start, script, model):
    script["architect/generate"] = words.design(
        words.unit("a-be"), words.unit("b-be"), words.unit(needs=["a-be", "b-be"])
    )
    script["coder"] = script["tester"] = endless = Held(reply(shell("true")))
    project = await start()
    await project.until(lambda: endless.asked == 4)
    await project.send(f"/budget cost ${project.state.project.total_usage.cost_usd + 0.001:.4f}")
    await project.until(project.folder.notices)

    endless.let_go()
    await project.rest()

    spent = sum(request.tokens for request in model.requests) / 100_000
    assert (project.outcome, endless.asked) == ("cost_budget", 4)
    assert project.state.project.total_usage.cost_usd == pytest.approx(spent)
    assert sum(event["cost_usd"] for event in project.events("project.usage")) == pytest.approx(spent)
    assert f"${spent:.2f} of the project's $" in project.told
    suggested = project.state.stop.suggestions[0].type
    assert ((await project.say("/resume")).outcome, len(model.requests)) == ("cost_budget", 6)

    assert (await project.say(suggested)).state.project.cost_budget_usd == pytest.approx(2 * spent, abs=0.01)
    assert "stays at $5.00" in (await project.say(f"/budget $5\n{suggested}")).told
    script["coder"] = script["tester"] = later = Held(reply(shell("true")))
    await project.send("/resume")
    await project.until(lambda: later.asked)


async def test_a_request_that_a_kill_cut_off_is_counted_once(script, services, engine, tmp_path):
    script["pm/init"] = held = Held(A_QUESTION)
    killed = await Driver.start(engine)
    await killed.until(lambda: held.asked)
    copy = shutil.copytree(engine.data_path, tmp_path / "as the kill left it")

    for _ in range(2):
        async with running_engine(copy, services) as restarted:
            await restarted.pick_up()
            project = await Driver(restarted, killed.id).rest()

        usage = project.state.project.total_usage
        assert (project.outcome, usage.requests, usage.estimated_requests) == ("recovery", 1, 1)
        assert usage.cost_usd * 100_000 == pytest.approx(usage.tokens)
        assert Ledger(copy / "companies/local/spend.json").spent(datetime.now(UTC).date()) == usage.tokens > 500
    [exchange] = transcript_of(project.folder, *call_ids(project.folder)).exchanges
    assert "stopped before the reply" in exchange.failure


async def test_the_days_count_outlives_its_file(script, engine):
    script["pm/init"] = A_QUESTION
    spent = sum([(await Driver.build(engine)).state.project.token_used for _ in range(2)])
    path, today = engine.data.company("local") / "spend.json", datetime.now(UTC).date()

    for damage in (
        b"",
        b"\xff{",
        b'{"day": "2001-01-01", "tokens": 5}',
        b'{"day": "%b", "tokens": -5}' % str(today).encode(),
    ):
        path.write_bytes(damage)
        assert Ledger(path).spent(today) == spent
    path.unlink()
    Ledger(path).add(today, 1)
    assert Ledger(path).spent(today) == spent + 1
