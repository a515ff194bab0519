"""What a project counts and shows while its model is slow, cached or away."""

import asyncio
import io

import pytest
from rich.console import Console

from devloop.api import Question, Usage, hookimpl
from devloop.cli.output.progress import live_progress
from devloop.cli.status import show_status
from devloop.cli.wiring import assemble
from devloop.testing.driver import Driver
from devloop.testing.scripted import ModelReply, ToolCall, reply
from tests.agents.outage import Outage

QUESTION = Question.model_validate({"question": "In which language?"})


@pytest.fixture
def outage():
    return Outage()


@pytest.fixture
def services(model, cache_dir, options, plugins, outage, script):
    script["pm/init"] = QUESTION
    return assemble(outage.backend(model.choice()), cache_dir, options, plugins=plugins)


async def test_a_reply_that_takes_longer_than_the_calls_clock_is_waited_for(engine, script, model):
    async def think(_):
        await asyncio.sleep(1.3)
        return QUESTION

    script["pm/init"] = think
    project = await Driver.build(engine, agent_wallclock_ms=1000)
    assert (project.outcome, len(model.requests)) == ("question", 1)
    assert project.state.project.token_used == model.requests[0].tokens


@pytest.mark.parametrize("status", [429, 503])
async def test_the_terminal_gives_the_cause_and_the_address_until_the_provider_answers(
    engine, script, model, outage, status, capsys
):
    def status_text():
        show_status(project.id, engine.data.path, as_json=False)
        return capsys.readouterr().out

    script["pm/init"] = [ModelReply("Come back later.", status=status), QUESTION]
    shown = io.StringIO()
    with live_progress(engine, Console(file=shown, soft_wrap=True), None):
        project = await Driver.start(engine)
        await outage.begun.wait()
        capsys.readouterr()
        cause = f"{model.url} is unavailable (HTTP {status}): Come back later."
        assert (cause in shown.getvalue(), cause in status_text()) == (True, True)
        outage.over.set()
        await project.rest()
    assert ("PM is no longer waiting" in shown.getvalue(), "unavailable" in status_text()) == (True, False)


async def test_a_paused_call_waits_for_nothing(engine, script, outage):
    script["pm/init"] = ModelReply(status=529)
    project = await Driver.start(engine)
    await outage.begun.wait()
    assert "HTTP 529" in project.state.agents["pm"].outage
    await project.say("/pause")
    assert project.state.agents["pm"].outage is None


@pytest.mark.parametrize("status", [401, 402, 529])
async def test_a_call_goes_on_where_the_provider_left_it(engine, script, model, outage, status):
    outage.over.set()
    script["pm/init"] = [reply(ToolCall("look", {})), ModelReply(status=status)]
    project = await Driver.build(engine)
    assert project.outcome == "provider"
    script["pm/init"] = QUESTION
    await project.say("/resume")
    assert (project.outcome, model.requests[-1].turn) == ("question", 2)


class Cached:
    """A plugin's back end, which knows no prices."""

    name = "builtin"

    @hookimpl
    def devloop_backends(self):
        return [self]

    async def open(self, spec):
        await spec.meter.record(Usage(requests=1, input_tokens=90_100, cached_tokens=90_000, output_tokens=20))
        return self

    async def ask(self, ask):
        return QUESTION

    async def close(self):
        pass


@pytest.mark.parametrize("plugins", [[Cached()]], ids=["plugin"])
async def test_the_budget_counts_cached_tokens_at_their_share(engine):
    project = (await Driver.build(engine)).state.project
    assert (project.token_used, project.total_usage.tokens, project.total_usage.input_tokens) == (9120, 9120, 90_100)


def test_usage_that_was_stored_without_a_discount_counts_as_it_did():
    stored = Usage.model_validate_json('{"requests": 1, "input_tokens": 900, "output_tokens": 7, "cached_tokens": 800}')
    assert (stored + Usage(input_tokens=100, cached_tokens=100).with_cache_at(0.1)).tokens == 917
