"""One ask of a tiny, real ACP agent, in the real sandbox."""

import asyncio
from dataclasses import replace

import pytest

from devloop.agents.acp import agent, gateway, open_ask
from devloop.api import (
    AgentTimeout,
    Ask,
    BudgetSpent,
    Done,
    EnvironmentFault,
    InvalidAnswer,
    ProviderError,
    Record,
    Rejected,
    Tool,
)
from devloop.testing.script import DONE
from devloop.testing.scripted import ModelReply, ToolCall, reply, shell, write
from tests.agents.acp.support import (
    KEY,
    STRAGGLER,
    TINY,
    Tally,
    ask_once,
    backend_for,
    is_held,
    no_problems,
    quirky,
    spec_for,
    until,
)


class Word(Record):
    word: str


@pytest.fixture
def backend(model):
    return backend_for(TINY, model)


@pytest.fixture
def spec(tmp_path):
    return spec_for(tmp_path / "draft")


async def test_it_works_in_the_draft_and_its_answer_costs_no_further_request(backend, spec, script, model, tmp_path):
    script["coder"] = [reply(write("a.py", "x = 1"), shell("ls /work"), text="First a file."), reply(DONE)]

    assert await ask_once(backend, spec) == Done(summary="Done.")

    first, second = model.requests
    assert (tmp_path / "draft/a.py").read_text() == "x = 1"
    assert first.prompt.startswith(f"{spec.call.heading}\n\nYou are a Coder.\n\nWrite the code.")
    assert "a.py" in second.latest
    assert spec.meter.usage.tokens == first.tokens + second.tokens
    assert spec.meter.shown.startswith("First a file.\n→ write_file\n→ ls /work\n")


async def test_the_gateway_sends_the_real_key_and_the_operators_model(backend, spec, script, model):
    script["coder"] = [reply(shell("env; cat /proc/*/environ /proc/*/cmdline")), reply(DONE)]
    await ask_once(backend, spec)
    assert {(r.headers["authorization"], r.body["model"]) for r in model.requests} == {(f"Bearer {KEY}", "stand-in")}
    assert "OPENAI_API_KEY=devloop-" in model.requests[1].latest
    assert KEY not in model.requests[1].latest


async def test_tools_get_checked_arguments_and_their_refusals_go_back(backend, spec, script, model):
    async def shout(given):
        if given.word == "no":
            raise Rejected("Not that word.")
        return given.word.upper()

    calls = [ToolCall("shout", given) for given in ({"word": "hi"}, {"word": "no"}, {})]
    script["coder"] = [reply(*calls, ToolCall("whisper", {})), reply(DONE)]
    await ask_once(backend, replace(spec, tools=[Tool("shout", "Shout.", Word, shout)]))
    assert model.requests[1].latest.splitlines() == [
        "HI",
        "Not that word.",
        "word: Field required",
        "There is no such tool. There are: shout, submit_done.",
    ]


async def test_a_tool_that_fails_for_the_machines_sake_ends_the_ask(backend, spec, script, model):
    async def fail(_):
        raise EnvironmentFault("The index is down.")

    script["coder"] = reply(ToolCall("fail", {"word": ""}))
    with pytest.raises(EnvironmentFault, match="index is down"):
        await ask_once(backend, replace(spec, tools=[Tool("fail", "Fail.", Word, fail)]))
    assert len(model.requests) == 1


async def test_a_wrong_answer_goes_back_with_the_reasons_three_times_at_most(backend, spec, script, model):
    async def problems(_):
        return ["There are no files."]

    script["coder"] = [reply(text="All done!"), reply(ToolCall("submit_done", {})), reply(DONE)]
    with pytest.raises(InvalidAnswer, match="There are no files"):
        await ask_once(backend, spec, problems)
    assert len(model.requests) == 3
    assert "Answer by calling submit_done" in model.requests[1].latest
    assert "summary: Field required" in model.requests[2].latest


async def test_inline_json_is_not_run_and_the_agent_is_told_what_to_do(backend, spec, script, model, tmp_path):
    refused = reply(shell("""echo '{"a": 1}' > /work/inline"""))
    script["coder"] = [*[refused] * 3, reply(shell("cat > /work/file <<'E'\n{\"a\": 1}\nE"), DONE)]
    await ask_once(backend, spec)
    assert [path.name for path in (tmp_path / "draft").iterdir()] == ["file"]
    assert "Write the JSON to a file" in model.requests[1].latest


async def test_an_agent_that_goes_on_after_a_refused_command_gets_the_advice_first(spec, script, model):
    script["coder"] = [reply(shell("""echo '{"a": 1}'""")), reply(DONE)]
    await ask_once(backend_for(quirky("hasty"), model), spec)
    assert ["Write the JSON to a file" in request.latest for request in model.requests] == [False, True]


async def test_the_budget_is_checked_before_each_request(backend, spec, script, model):
    class Tight(Tally):
        async def admit(self):
            if self.usage.requests == 2:
                raise BudgetSpent("spent")

    script["coder"] = reply(shell("true"))
    with pytest.raises(BudgetSpent):
        await ask_once(backend, replace(spec, meter=Tight()))
    assert len(model.requests) == 2


async def test_an_agent_that_never_answers_runs_out_of_requests(backend, spec, script, model, monkeypatch):
    monkeypatch.setattr(open_ask, "MAX_REQUESTS", 3)
    script["coder"] = reply(shell("true"))
    with pytest.raises(AgentTimeout, match="3 model requests"):
        await ask_once(backend, spec)
    assert len(model.requests) == 3


@pytest.mark.parametrize("profile", [TINY, quirky("hides-errors")], ids=["honest", "hides-errors"])
async def test_a_request_that_the_agent_cannot_mend_is_the_providers_stop(profile, spec, script, model):
    script["coder"] = ModelReply("prompt is too long", status=400)
    with pytest.raises(ProviderError, match="longer than openai:stand-in can read"):
        await ask_once(backend_for(profile, model), spec)
    assert len(model.requests) == 1


async def test_a_slow_model_and_a_slow_tool_are_waited_for(backend, spec, script, monkeypatch):
    async def slowly(_):
        await asyncio.sleep(0.1)
        return reply(DONE)

    async def slow_check(_):
        await asyncio.sleep(0.1)
        return []

    monkeypatch.setattr(gateway, "KEEP_ALIVE_S", 0.02)
    script["coder"] = slowly
    assert await ask_once(backend, spec, slow_check) == Done(summary="Done.")


async def test_cancelling_leaves_no_process(backend, spec, script, tmp_path):
    script["coder"] = reply(shell(STRAGGLER))
    asking = asyncio.create_task(ask_once(backend, spec))
    await until((tmp_path / "draft/held").exists)
    assert is_held(tmp_path / "draft/lock")
    asking.cancel()
    await asyncio.wait([asking])
    await until(lambda: not is_held(tmp_path / "draft/lock"))


async def test_a_request_that_is_cut_short_counts_at_its_estimate(backend, spec, script, model):
    script["coder"] = lambda _: asyncio.Event().wait()
    asking = asyncio.create_task(ask_once(backend, spec))
    await until(lambda: model.requests)
    asking.cancel()
    await asyncio.wait([asking])
    assert (spec.meter.usage.estimated_requests, spec.meter.usage.input_tokens > 100) == (1, True)


@pytest.mark.parametrize(
    ("quirk", "cause"),
    [
        ("broken", "did not start: it ended, saying: Cannot find module 'left-pad'"),
        ("no-mcp", "can't use MCP servers over HTTP"),
        ("idle", "made no request to DevLoop's gateway"),
    ],
)
async def test_an_agent_that_cannot_begin_is_no_units_fault(quirk, cause, spec, model):
    with pytest.raises(EnvironmentFault, match=cause):
        await ask_once(backend_for(quirky(quirk), model), spec)


async def test_an_agent_that_says_nothing_is_given_up_on(spec, model, monkeypatch):
    monkeypatch.setattr(agent, "START_LIMIT_S", 0.2)
    with pytest.raises(EnvironmentFault, match=r"no answer in 0\.2 s"):
        await ask_once(backend_for(quirky("mute"), model), spec)


async def test_an_agent_that_dies_at_work_fails_the_attempt(backend, spec, script):
    script["coder"] = reply(shell("kill -9 $PPID"))
    with pytest.raises(InvalidAnswer, match="The agent tiny broke down: it ended"):
        await ask_once(backend, spec)


async def test_a_reused_process_begins_a_new_conversation_on_the_new_meter(backend, script, model):
    script["pm"] = [reply(shell("touch /tmp/mark"), DONE), reply(shell("ls /tmp/mark")), reply(DONE)]
    first, second = spec_for(role="pm", mode="one"), spec_for(role="pm", mode="two")
    session = await backend.open(first)
    try:
        await session.ask(Ask("One.", [Done], no_problems))
        assert not await session.reuse(replace(second, system="You have learnt something."))
        assert await session.reuse(second)
        await session.ask(Ask("Two.", [Done], no_problems))
    finally:
        await session.close()
    assert [(r.call.mode, r.turn) for r in model.requests] == [("one", 1), ("two", 1), ("two", 2)]
    assert model.requests[2].latest == "/tmp/mark\n"
    assert (first.meter.usage.requests, second.meter.usage.requests) == (1, 2)


async def test_a_resumed_call_does_not_pay_again_for_an_answer_that_was_accepted(backend, spec, script, model):
    class Journal:
        def __init__(self):
            self.kept = {}
            self.recall = self.kept.get

        async def keep(self, key, text, usage=None):
            self.kept[key] = text

    script["coder"] = reply(DONE)
    spec = replace(spec, journal=Journal())
    assert await ask_once(backend, spec) == await ask_once(backend, spec)
    assert len(model.requests) == 1


async def test_with_no_sandbox_the_agent_is_told_where_the_draft_is(script, model, tmp_path):
    script["coder"] = reply(DONE)
    await ask_once(backend_for(TINY, model), spec_for(tmp_path / "draft", isolated=False))
    assert f"/work is at {tmp_path / 'draft'}." in model.requests[0].prompt
