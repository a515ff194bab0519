import asyncio
import json
import socket
import subprocess
import sys
import traceback
from dataclasses import replace

import pytest
from aiohttp import web

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.agents.models.choice import DEFAULT_MODELS, PROVIDER_URLS
from devloop.api import Ask, BudgetSpent, Done, ProviderError
from devloop.concurrency import FairShare
from devloop.testing.model_server import ModelReply, ModelServer
from devloop.testing.scripted import reply
from tests.agents.support import DONE, FINISH, Agent, NotingMeter, in_order, no_problems, opened


async def test_each_request_is_admitted_and_recorded_as_reported(agent):
    await agent.ask(reply(text="Hm."), FINISH)
    assert agent.meter.admitted == 2
    assert [usage.tokens for usage in agent.meter.usages] == [request.tokens for request in agent.requests]
    total = agent.meter.total
    assert (total.requests, total.unpriced_requests, total.estimated_requests, total.cost_usd) == (2, 2, 0, 0)


async def test_the_default_models_have_a_price(agent):
    agent.choice = {"name": DEFAULT_MODELS[agent.provider]}
    await agent.ask(FINISH)
    assert agent.meter.total.cost_usd > 0
    assert agent.meter.total.unpriced_requests == 0


async def test_anthropic_is_asked_to_cache_and_to_allow_a_long_answer():
    agent = Agent("anthropic")
    agent.choice = {"name": DEFAULT_MODELS["anthropic"]}
    await agent.ask(FINISH)
    assert "cache_control" in json.dumps(agent.requests[0].body)
    assert agent.requests[0].body["max_tokens"] >= 32_000


async def test_usage_that_is_not_reported_is_estimated():
    agent = Agent()
    await agent.ask(replace(FINISH, reports_usage=False), prompt="word " * 800)
    [usage] = agent.meter.usages
    assert (usage.estimated_requests, usage.input_tokens // 100, usage.output_tokens > 0) == (1, 10, True)


async def test_a_request_cancelled_in_flight_is_closed_and_counts_at_its_estimate(agent):
    arrived, closed = asyncio.Event(), asyncio.Event()

    async def never(request):
        arrived.set()
        try:
            await asyncio.Future()
        finally:
            closed.set()

    async with (
        ModelServer(never) as server,
        opened(BuiltinBackend({"coder": server.choice(agent.provider)}), agent.meter) as session,
    ):
        call = asyncio.create_task(session.ask(Ask("word " * 800, [Done], no_problems)))
        await arrived.wait()
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        await closed.wait()
    assert (agent.meter.total.estimated_requests, agent.meter.total.input_tokens // 100) == (1, 10)


async def test_a_request_that_queued_is_admitted_only_when_its_turn_comes():
    arrived, go = asyncio.Event(), asyncio.Event()
    first, second = NotingMeter(), NotingMeter()

    async def slow(request):
        arrived.set()
        await go.wait()
        return FINISH

    async def admit():
        if first.usages:
            raise BudgetSpent

    second.admit = admit
    async with ModelServer(slow) as server:
        backend = BuiltinBackend({"coder": server.choice()}, slots=FairShare(1))
        async with opened(backend, first) as one, opened(backend, second) as other:
            ask = Ask("Go.", [Done], no_problems)
            calls = asyncio.gather(one.ask(ask), other.ask(ask), return_exceptions=True)
            await arrived.wait()
            assert second.is_waiting
            go.set()
            assert [type(result) for result in await calls] == [Done, BudgetSpent]
    assert len(server.requests) == 1


async def test_passing_trouble_is_waited_out_and_costs_nothing(agent):
    troubles = [ModelReply(status=429, retry_after_s=7), ModelReply(status=529), ModelReply(status=500)]
    assert await agent.ask(*troubles, FINISH) == DONE
    assert agent.slept == [7, 2, 4]
    assert (agent.meter.admitted, agent.meter.total.requests) == (4, 1)


async def test_a_reply_that_breaks_off_is_paid_for_and_asked_again(agent):
    assert await agent.ask(replace(FINISH, dropped=True), FINISH) == DONE
    assert [usage.estimated_requests for usage in agent.meter.usages] == [1, 0]
    assert [request.turn for request in agent.requests] == [1, 1]


async def test_patience_runs_out(agent):
    with pytest.raises(ProviderError, match=r"stand-in is unavailable after 20 s of waiting \(HTTP 529\): Overloaded"):
        await agent.ask(ModelReply("Overloaded", status=529))
    assert agent.slept == [1, 2, 4, 8, 5]


async def test_a_server_that_is_down_is_waited_for_and_costs_nothing(agent):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        agent.choice = {"base_url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        with pytest.raises(ProviderError, match="can't be reached after 20 s"):
            await agent.ask(FINISH)
    assert f"at {agent.choice['base_url']} can't be reached: Connection refused" in agent.meter.shown
    assert agent.meter.usages == []


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (ModelReply(status=401), "_API_KEY was refused"),
        (ModelReply(status=403), "_API_KEY may not use"),
        (ModelReply(status=404), "stand-in was not found"),
        (ModelReply(status=402), "_API_KEY has no credit"),
        (ModelReply(status=400), r"HTTP 400\): Bad: \[key\]"),
        (ModelReply(status=429, retry_after_s=3600), "asks for 3600 s more"),
    ],
)
async def test_where_waiting_cannot_help_the_cause_is_named_at_once_but_never_the_key(agent, refusal, cause):
    agent.choice = {"api_key": (key := "sk-canary")}
    with pytest.raises(ProviderError, match=cause) as raised:
        await agent.ask(replace(refusal, text=f"Bad: {key}"))
    assert (len(agent.requests), agent.slept) == (1, [])
    assert key not in "".join(traceback.format_exception(raised.value)) + agent.meter.shown


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openai", ModelReply(status=429, error_code="insufficient_quota")),
        ("anthropic", ModelReply("Your credit balance is too low", status=400, error_code="invalid_request_error")),
    ],
)
async def test_no_credit_is_known_in_each_provider_s_words(provider, refusal):
    with pytest.raises(ProviderError, match="no credit"):
        await Agent(provider).ask(refusal)


@pytest.mark.parametrize(("key", "sent"), [("", "none"), (" sk-mine\n", "sk-mine")])
async def test_no_key_or_url_is_taken_from_the_environment(agent, monkeypatch, key, sent):
    async with ModelServer(in_order(FINISH)) as decoy:
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
            monkeypatch.setenv(name, "sk-canary")
        monkeypatch.setenv(f"{agent.provider.upper()}_BASE_URL", decoy.choice(agent.provider).base_url)
        agent.choice = {"api_key": key}
        await agent.ask(FINISH)
    headers = agent.requests[0].headers
    assert [headers[name].split()[-1] for name in ("Authorization", "X-Api-Key") if name in headers] == [sent]
    assert decoy.requests == []


async def test_openai_itself_is_asked_through_its_responses_api(aiohttp_raw_server, monkeypatch):
    seen = []

    async def refuse(request):
        seen.append((request.path, (await request.json())["tools"][0]["name"]))
        return web.json_response({"error": {"message": "No."}}, status=401)

    monkeypatch.setitem(PROVIDER_URLS, "openai", str((await aiohttp_raw_server(refuse)).make_url("/v1")))
    agent = Agent()
    agent.choice = {"base_url": None, "name": DEFAULT_MODELS["openai"]}
    with pytest.raises(ProviderError, match="OPENAI_API_KEY was refused"):
        await agent.ask(FINISH)
    assert seen == [("/v1/responses", "submit_done")]


async def test_a_key_with_a_stray_character_is_named(agent):
    agent.choice = {"api_key": "“sk-mine”"}
    with pytest.raises(ProviderError, match="_API_KEY holds a character"):
        await agent.ask(FINISH)


def test_no_sdk_is_imported_before_it_is_used():
    check = "import sys, devloop.agents.builtin.agent; print([m for m in ('openai', 'anthropic') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "[]\n"
