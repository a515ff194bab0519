"""The gateway's model side: what is sent on, what is counted, and how failures end."""

import asyncio
import json
import socket
from dataclasses import replace

import aiohttp
import pytest

from devloop.agents.acp import wire
from devloop.agents.acp.gateway import Gateway
from devloop.agents.acp.open_ask import OpenAsk
from devloop.agents.acp.relay import Relay
from devloop.agents.builtin.agent import BuiltinBackend
from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.pacing import Pacing
from devloop.agents.models.replies import CHAT, MESSAGES, RESPONSES, Reply
from devloop.api import Ask, Done, ProviderError
from devloop.concurrency import FairShare
from devloop.testing.script import DONE
from devloop.testing.scripted import ModelReply, reply
from tests.agents.acp.support import KEY, ask_once, no_problems, spec_for

BOTH = pytest.mark.parametrize("api", [MESSAGES, CHAT], ids=["anthropic", "openai"])
SONNET = ModelChoice("anthropic", "claude-sonnet-4-6", "", "")


@pytest.fixture
def spec():
    return spec_for()


@pytest.fixture
def waits():
    return []


@pytest.fixture
def relay_for(model, waits):
    async def sleep(seconds):
        waits.append(seconds)

    return lambda api, **changes: Relay(replace(model.choice(api.provider), api_key=KEY, **changes), Pacing(7, sleep))


@pytest.fixture
def send(relay_for, spec):
    async def send(api, *, stream=True, **changes):
        relay = relay_for(api, **changes)
        try:
            return await relay.reply(api, body_for(spec, stream=stream), {}, spec)
        finally:
            await relay.close()

    return send


def body_for(spec, **more):
    return {"model": "dear", "messages": [{"role": "user", "content": spec.call.heading}], **more}


async def read(api, *events):
    async def chunks():
        for byte in "".join(f"data: {json.dumps(each, ensure_ascii=False)}\r\n\r\n" for each in events).encode():
            yield bytes([byte])

    answer = Reply(api, 0)
    async for _ in answer.read(chunks()):
        pass
    return answer


@BOTH
@pytest.mark.parametrize("stream", [True, False])
async def test_tokens_are_counted_as_the_server_reports_them(api, stream, send, spec, model):
    await send(api, stream=stream)
    assert (spec.meter.usage.tokens, spec.meter.usage.estimated_requests) == (model.requests[0].tokens, 0)


async def test_a_reply_without_usage_counts_at_its_estimate(send, spec, script):
    script["coder"] = ModelReply("word " * 80, reports_usage=False)
    await send(CHAT)
    assert (spec.meter.usage.estimated_requests, spec.meter.usage.output_tokens) == (1, 100)
    assert spec.meter.usage.input_tokens > 20


@BOTH
async def test_overload_and_broken_replies_are_waited_out_unseen(api, send, spec, script, waits):
    troubles = [ModelReply(status=529), ModelReply(status=429, retry_after_s=3), ModelReply("Half", dropped=True)]
    script["coder"] = [*troubles, reply(DONE)]
    content = await send(api)
    assert (b"submit_done" in content, b"Half" in content) == (True, False)
    assert waits == [1, 3, 3]
    assert (spec.meter.usage.requests, spec.meter.usage.estimated_requests) == (2, 1)


@BOTH
@pytest.mark.parametrize(
    "failure",
    [
        ModelReply(f"Bad key {KEY}", status=401),
        ModelReply(f"{KEY} may not", status=403),
        ModelReply("Pay first", status=402),
        ModelReply("No such model", status=404),
        ModelReply("Odd request", status=400),
        ModelReply("Overloaded", status=503),
        ModelReply("Slow down", status=429, retry_after_s=3600),
    ],
    ids=lambda failure: str(failure.status),
)
async def test_a_failure_stops_in_the_words_of_the_built_in_agent(api, failure, send, spec, script, model, waits):
    async def no_wait(_):
        pass

    script["coder"] = failure
    with pytest.raises(ProviderError) as outside:
        await send(api)
    models = {"coder": replace(model.choice(api.provider), api_key=KEY)}
    with pytest.raises(ProviderError) as built_in:
        await ask_once(BuiltinBackend(models, patience_s=7, sleep=no_wait), spec_for())
    assert str(outside.value) == str(built_in.value)
    assert KEY not in repr([str(outside.value), vars(outside.value)])
    assert (spec.meter.usage.tokens, bool(waits)) == (0, failure.status == 503)


async def test_a_request_waits_for_its_share_and_gives_it_back(spec, model):
    slots = FairShare(1)
    relay = Relay(model.choice(), Pacing(slots=slots))
    async with slots:
        both = asyncio.gather(*(relay.reply(CHAT, body_for(spec), {}, spec) for _ in range(2)))
        await asyncio.sleep(0.1)
        assert model.requests == []
    await both
    await relay.close()
    assert len(model.requests) == 2


async def test_an_empty_account_is_not_waited_for(send, script, waits):
    script["coder"] = ModelReply("You exceeded your quota", status=429, error_code="insufficient_quota")
    with pytest.raises(ProviderError, match="no credit left"):
        await send(CHAT)
    assert waits == []


async def test_a_server_that_is_down_costs_nothing(send, spec):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ProviderError, match=r"can't be reached after 7 s.*Connection refused.*127\.0\.0\.1"):
            await send(CHAT, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
    assert spec.meter.usage.requests == 0


async def test_the_gateway_serves_only_its_token_its_paths_and_an_ask_that_is_running(relay_for, spec, model):
    gateway, relay = Gateway("anthropic", lambda: False), relay_for(MESSAGES)
    listener = socket.create_server(("127.0.0.1", 0))
    async with (
        gateway.serving(listener),
        aiohttp.ClientSession(f"http://127.0.0.1:{listener.getsockname()[1]}") as http,
    ):

        async def status(path="/v1/messages", token=gateway.token, data=None):
            async with http.post(path, data=data or json.dumps(body_for(spec)), headers={"x-api-key": token}) as reply:
                return reply.status

        assert (await status(), await status("/mcp")) == (400, 400)
        gateway.open_ask = OpenAsk(spec, Ask("", [Done], no_problems), relay)
        assert (await status(token="wrong"), await status("/mcp", token="wrong")) == (401, 401)
        assert (await status("/v1/files"), await status("/v1/chat/completions")) == (404, 404)
        assert (await status(data="[1"), await status("/v1/messages/count_tokens")) == (400, 200)
        assert model.requests == []
        assert await status() == 200
        await gateway.open_ask.wind_up()
        assert await status() == 400
    await relay.close()
    assert len(model.requests) == 1


def test_nothing_is_asked_of_the_provider_but_a_reply():
    own = [{"name": "Bash"}, {"type": "function"}, {"type": "text_editor_20250728"}]
    theirs = [{"type": "web_search_20250305"}, {"type": "mcp"}, {"type": "code_execution_20250825"}]
    body = {"model": "dear", "stream": True, "tools": [*own, *theirs], "mcp_servers": [{}], "background": True}
    assert wire.confined(MESSAGES, body, "m", takes_store=False) == {"model": "m", "stream": True, "tools": own}
    assert wire.confined(CHAT, {"stream": True, "tools": theirs}, "m", takes_store=False) == {
        "model": "m",
        "stream": True,
        "stream_options": {"include_usage": True},
    }


async def test_anthropics_cached_tokens_are_input_and_priced():
    start = {"input_tokens": 10, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 100}
    answer = await read(
        MESSAGES,
        {"type": "message_start", "message": {"usage": start | {"output_tokens": 1}}},
        {"type": "message_delta", "usage": {"output_tokens": 50, "input_tokens": None}},
        {"type": "message_stop"},
    )
    usage = answer.usage(SONNET)
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1110, 1000, 50)
    assert usage.cost_usd == pytest.approx((10 * 3 + 1000 * 0.3 + 100 * 3.75 + 50 * 15) / 1e6)


async def test_a_streamed_response_of_openai_is_counted_at_its_end():
    counts = {"input_tokens": 900, "input_tokens_details": {"cached_tokens": 800}, "output_tokens": 7}
    answer = await read(
        RESPONSES,
        {"type": "response.created", "response": {"usage": None, "error": None}},
        {"type": "response.completed", "response": {"usage": counts, "error": None}},
    )
    usage = answer.usage(replace(SONNET, provider="openai", name="gpt-6.2-sol"))
    assert (answer.is_whole, answer.failure(SONNET)) == (True, None)
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (900, 800, 7)


@pytest.mark.parametrize(
    ("event", "kind"),
    [
        ({"type": "error", "error": {"type": "overloaded_error"}}, "unavailable"),
        ({"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}, "too_long"),
        ({"type": "error", "code": "insufficient_quota"}, "no_credit"),
    ],
)
async def test_an_error_in_a_stream_is_taken_for_what_it_is(event, kind):
    assert (await read(RESPONSES, event)).failure(SONNET).kind == kind
