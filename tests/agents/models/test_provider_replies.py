"""What real model servers send, through the built-in agent and through the gateway alike."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web

from devloop.agents.models import choice, replies, sender
from devloop.api import AgentTimeout, Ask, InvalidAnswer, ProviderError, Record, Tool
from tests.agents.streams import (
    ANSWER,
    FOR_EVER,
    PATHS,
    Caller,
    Provider,
    call,
    chunk,
    ending,
    error,
    events_in,
    opening,
    piece,
    response,
    thinking,
    whole,
    words,
)
from tests.agents.support import no_problems

EVERY_API = pytest.mark.parametrize("api", PATHS)
CHAT = pytest.mark.parametrize("api", ["chat"])
PING = b": keep-alive\n\n"


class Look(Record):
    path: str


class Plan(Record):
    steps: list[Look]
    limits: dict[str, int] | None = None
    note: str = ""


@pytest.fixture
async def provider(monkeypatch):
    provider = Provider()
    runner = web.ServerRunner(web.Server(provider.serve, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    provider.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    monkeypatch.setitem(choice.PROVIDER_URLS, "openai", f"{provider.url}/v1")
    monkeypatch.setattr(replies, "monotonic", lambda: provider.now)
    monkeypatch.setattr(sender, "LOOK_EVERY_S", 0.001)
    yield provider
    await runner.cleanup()


@pytest.fixture(params=["builtin", "gateway"])
def caller(request, api, provider):
    return Caller(request.param, api, provider)


def looking(caller):
    looked = []

    async def look(arguments):
        looked.append(arguments.path)
        return "line\n" * 300

    caller.given(tools=[Tool("look", "Look at a file.", Look, look)])
    return looked


@EVERY_API
async def test_a_compressed_reply_is_read_and_counted(caller, api, provider):
    provider.compresses = True
    assert "Done." in await caller.got(whole(api))
    assert (caller.meter.total.tokens, caller.meter.total.estimated_requests) == (120, 0)


REFUSED_ITEM = {"type": "message", "id": "m", "content": [{"type": "refusal", "refusal": "Not that."}]}


@pytest.mark.parametrize(
    ("api", "events", "quoted"),
    [
        ("messages", ending("messages", "refusal", stop_details={"explanation": "Not that."}), "Not that."),
        ("messages", [*call("messages", ANSWER), *ending("messages", "refusal")], '"refusal"'),
        ("chat", [chunk(refusal="Not "), chunk(refusal="that."), *ending("chat")], "Not that."),
        ("chat", [*words("chat", "Here is"), *ending("chat", "content_filter")], "content_filter"),
        ("responses", ending("responses", "content_filter"), "content_filter"),
        ("responses", [response("completed", output=[REFUSED_ITEM])], "Not that."),
    ],
)
async def test_a_refusal_takes_one_request_and_is_quoted(caller, api, provider, events, quoted):
    with pytest.raises(ProviderError, match=f"declined the task.*{quoted}"):
        await caller.got([*opening(api), *events])
    assert (len(provider.bodies), caller.meter.total.requests) == (1, 1)


@CHAT
async def test_a_filtered_prompt_is_a_refusal_too(caller):
    with pytest.raises(ProviderError, match=r"declined the task.*The prompt was filtered"):
        await caller.got(error(400, "The prompt was filtered.", code="content_filter"))


@EVERY_API
@pytest.mark.parametrize(
    ("pieces", "meant"),
    [
        (["A \ud83d", "\ude00 b"], "A 😀 b"),
        (["A \ud83d b"], "A \ufffd b"),
        (["\ude00", "\ud83d", "b"], "\ufffd\ufffdb"),
    ],
    ids=["split", "lone", "backwards"],
)
async def test_halves_of_characters_are_joined_or_replaced(caller, api, pieces, meant):
    got = await caller.got(whole(api, *words(api, *pieces), *call(api, '{"summary": "', *pieces, '"}')))
    if caller.back_end == "builtin":
        assert (json.loads(got)["summary"], caller.meter.shown.splitlines()[0]) == (meant, meant)
    else:
        assert json.dumps(events_in(got), ensure_ascii=False).encode().count(meant.strip("A b")[0].encode()) >= 2
    assert caller.meter.total.tokens == 120


@CHAT
async def test_bytes_that_are_no_text_are_replaced(caller):
    garbled = b'data: {"choices": [{"index": 0, "delta": {"content": "a \xf0\x9f b"}}]}\n\n'
    assert "Done." in await caller.got(whole("chat", garbled, *call("chat", ANSWER)))
    assert caller.slept == []


async def submitted(caller, kind, arguments):
    """Gives the answer that a model's call with these arguments makes, at the first try."""
    caller.ask, name = Ask("Plan.", [kind], no_problems, tries=1), f"submit_{kind.__name__.lower()}"
    if caller.back_end == "builtin":
        return kind.model_validate_json(await caller.got(whole("chat", *call("chat", arguments, name=name))))
    params = f'{{"name": "{name}", "arguments": {arguments}}}'
    body = f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    async with caller.gateway() as (http, open_ask), http.post("/mcp", data=body, headers=headers):
        return open_ask.answer()


@CHAT
async def test_half_a_character_as_an_escape_in_arguments_costs_no_try(caller):
    look = await submitted(caller, Look, r'{"path": "\ud83d \ud83d\ude00 \\ud83d"}')
    assert look.path == "\ufffd 😀 \\ud83d"


@CHAT
@pytest.mark.parametrize(
    "changes",
    [
        {"steps": '[{"path": "[1]"}]'},
        {"steps": ['{"path": "[1]"}']},
        {"limits": '\n{"a": 1}\n'},
        {"steps": json.dumps(['{"path": "[1]"}']), "limits": '{"a": 1}'},
    ],
    ids=["list", "item", "optional object", "within each other"],
)
async def test_a_string_of_json_is_taken_where_a_list_or_object_is_due_and_nowhere_else(caller, changes):
    meant = {"steps": [{"path": "[1]"}], "limits": {"a": 1}, "note": '{"a": 1}'}
    assert await submitted(caller, Plan, json.dumps(meant | changes)) == Plan.model_validate(meant)


@CHAT
@pytest.mark.parametrize("steps", ["a, b", '{"path": "a"}', "[1"])
async def test_a_string_that_spells_no_list_is_still_refused(caller, steps):
    with pytest.raises(InvalidAnswer, match="steps: Input should be a valid"):
        await submitted(caller, Plan, json.dumps({"steps": steps}))


async def test_arguments_that_are_one_string_of_json_are_taken(provider):
    assert await submitted(Caller("builtin", "chat", provider), Look, json.dumps('{"path": "a"}')) == Look(path="a")


A, B = '{"path": "a"}', '{"path": "b"}'


@CHAT
@pytest.mark.parametrize(
    "pieces",
    [
        [piece(A, "look", index=0, id="x"), piece(B, "look", index=0, id="y")],
        [piece("", "look", index=0, id="x"), piece(A, index=0), piece("", "look", index=0, id="y"), piece(B, index=0)],
        [piece(A, "look", id="x"), piece(B[:4], "look", id="y"), piece(B[4:])],
        [piece(A, "look", index=0, id="x"), piece(B, "look", index=0, id="x")],
        [piece(A, "look", index=0), piece(B, "look", index=0)],
        [piece(text, "look", index=0, id=i) for i, text in zip("xyxy", [A[:4], B[:4], A[4:], B[4:]], strict=True)],
    ],
    ids=["whole", "in pieces", "no index", "one id", "no id", "interleaved, with the name repeated"],
)
async def test_calls_at_one_index_stay_apart(caller, pieces):
    looked = looking(caller)
    got = await caller.got(whole("chat", *pieces), whole("chat"))
    if caller.back_end == "builtin":
        assert looked == ["a", "b"]
        return
    calls = {}
    for each in (each for event in events_in(got) for each in event["choices"][0]["delta"].get("tool_calls", [])):
        said = (each["function"].get("name") or "") + each["function"]["arguments"]
        calls[each["index"]] = calls.get(each["index"], "") + said
    assert calls == {0: f"look{A}", 1: f"look{B}"}


@pytest.mark.parametrize(
    ("api", "events"),
    [
        *((api, call(api, ANSWER[:8])) for api in PATHS),
        *((api, words(api, "Half")) for api in PATHS),
        ("chat", [*words("chat", "Half"), *ending("chat", "error")]),
        ("chat", [*words("chat", "Half"), *ending("chat", "abort")]),
        ("responses", [response("failed")]),
    ],
)
async def test_a_reply_that_fails_or_has_no_end_is_sent_again_and_costs_no_try(caller, api, provider, events):
    caller.ask = replace(caller.ask, tries=1)
    broken = [*opening(api), *events]
    assert "Done." in await caller.got(broken, broken, whole(api))
    assert (caller.slept, provider.bodies[0], caller.meter.total.requests) == ([1, 2], provider.bodies[2], 3)


@CHAT
async def test_a_server_that_ends_its_stream_without_a_reason_is_understood(caller):
    assert "Done." in await caller.got([*call("chat", ANSWER), b"data: [DONE]\n\n"])
    assert caller.slept == []


@EVERY_API
@pytest.mark.parametrize("events", [lambda _: [], opening, lambda api: [*opening(api), *thinking(api)]])
async def test_a_stream_that_stalls_is_sent_again(caller, api, events):
    assert "Done." in await caller.got([*events(api), FOR_EVER], whole(api))
    assert caller.slept == [1]


@CHAT
async def test_a_stream_that_is_only_kept_alive_is_given_up_and_its_time_counts_as_waiting(caller, provider):
    with pytest.raises(ProviderError, match="Its reply had not ended after 3600 s"):
        await caller.got([PING, 20.0] * 1000)
    assert len(provider.bodies) == 2


@CHAT
async def test_a_model_that_writes_without_end_is_stopped(caller):
    with pytest.raises(AgentTimeout, match="without ending its reply"):
        await caller.got([*[chunk(content="again " * 10_000)] * 20, *[PING, 20.0] * 1000])
    assert caller.meter.total.output_tokens > 256_000


@pytest.mark.parametrize("api", ["messages", "responses"])
async def test_hidden_thinking_that_is_cut_short_counts_by_its_time(caller, api):
    await caller.got([*opening(api), *thinking(api), 600.0], whole(api))
    assert caller.meter.usages[0].estimated_requests == 1
    assert 1000 <= caller.meter.usages[0].output_tokens <= 600 * 50


@CHAT
async def test_shown_thinking_that_is_cut_short_counts_by_its_length(caller):
    await caller.got(thinking("chat"), whole("chat"))
    assert (caller.meter.usages[0].estimated_requests, caller.meter.usages[0].output_tokens) == (1, 30)


@pytest.mark.parametrize(
    ("api", "meanwhile"),
    [("messages", [PING, 20.0] * 60), ("chat", [*thinking("chat"), 20.0] * 60), ("responses", [700.0])],
)
async def test_a_model_may_think_for_long_and_off_the_calls_clock(caller, api, provider, meanwhile):
    asking = asyncio.create_task(caller.got(whole(api, *thinking(api), *meanwhile, *call(api, ANSWER))))
    while not provider.bodies:
        await asyncio.sleep(0.001)
    was_off_the_clock = caller.meter.is_waiting
    assert "Done." in await asking
    assert (was_off_the_clock, len(provider.bodies), caller.meter.total.output_tokens) == (True, 1, 20)


TPM = "Request too large for m in organization o on tokens per min (TPM): Limit 30000, Requested 45000."
CUT = {"prompt_tokens": 2048, "completion_tokens": 5, "total_tokens": 2053}


@pytest.mark.parametrize(
    ("api", "overflow"),
    [
        ("chat", error(429, TPM, code="rate_limit_exceeded")),
        ("responses", error(429, TPM, code="rate_limit_exceeded")),
        ("responses", [response("failed", error={"code": "rate_limit_exceeded", "message": TPM})]),
        ("messages", [*opening("messages"), *ending("messages", "model_context_window_exceeded")]),
        ("chat", [*words("chat", "Half"), *ending("chat", "model_length")]),
        ("chat", [*words("chat", "What task?"), chunk("stop", CUT)]),
    ],
)
async def test_a_conversation_that_is_too_long_is_compacted_without_a_wait(caller, api, overflow):
    caller.ask = replace(caller.ask, prompt="word " * 3000, tries=1)
    caller.body["messages"][0]["content"] = caller.ask.prompt
    if caller.back_end == "gateway":  # the agent compacts, once it is told in words that it knows
        said = json.loads(await caller.got(overflow))["error"]
        assert (said["code"], said["message"].startswith("prompt is too long")) == ("context_length_exceeded", True)
    else:
        looking(caller)
        looks = [whole(api, *call(api, each, name="look")) for each in (A, B)]
        assert "Done." in await caller.got(*looks, overflow, whole(api))
        assert "Compacted" in caller.meter.shown
    assert caller.slept == []


@CHAT
@pytest.mark.parametrize(
    "said",
    [
        "Rate limit reached for m on tokens per min (TPM): Limit 30000, Used 20000, Requested 15000.",
        "This request would exceed the rate limit of 30,000 input tokens per minute. Reduce the prompt length.",
        "You exceeded your current quota, please check your plan and billing details. Please retry in 7s.",
    ],
)
async def test_a_rate_limit_that_passes_is_waited_out(caller, said):
    assert "Done." in await caller.got(error(429, said), whole("chat"))
    assert caller.slept == [1]


@pytest.mark.parametrize(
    ("api", "name", "share"),
    [
        ("messages", "claude-sonnet-5-5", 0.05),
        ("responses", "gpt-6.2-sol", 0.05),
        ("messages", "claude-sonnet-4-6", 0.1),
        ("chat", "unpriced", 0.1),
    ],
)
async def test_cached_tokens_count_at_their_share_of_the_price(caller, api, name, share):
    caller.choice = replace(caller.choice, name=name)
    await caller.got(whole(api, cached=90_000))
    usage = caller.meter.total
    assert (usage.input_tokens, usage.cached_tokens, usage.tokens) == (90_100, 90_000, 120 + 90_000 * share)


@pytest.mark.parametrize(
    ("api", "given", "path", "query"),
    [
        ("chat", "/openai/v1?api-version=2026-01-01", "/openai/v1/chat/completions", {"api-version": "2026-01-01"}),
        ("chat", "/v1/?a=b%2Fc&d=#top", "/v1/chat/completions", {"a": "b/c", "d": ""}),
        (
            "chat",
            "/deployments/m/chat/completions?api-version=1",
            "/deployments/m/chat/completions",
            {"api-version": "1"},
        ),
        ("messages", "/claude?api-version=1", "/claude/v1/messages", {"api-version": "1"}),
        ("messages", "/v1/", "/v1/messages", {}),
    ],
)
async def test_a_base_url_keeps_its_query(caller, api, provider, given, path, query):
    caller.choice = replace(caller.choice, base_url=provider.url + given)
    await caller.got(whole(api))
    assert (provider.urls[0].path, dict(provider.urls[0].without_query_params("beta").query)) == (path, query)


@CHAT
async def test_an_outage_names_the_address_but_no_secret_in_it(caller, provider):
    told = []

    async def report(cause):
        told.append(cause)

    caller.given(report_outage=report)
    login = provider.url.replace("//", "//ann:password-canary@")
    caller.choice = replace(caller.choice, base_url=f"{login}/v1?code=query-secret-canary")
    await caller.got(error(502, "No upstream for /v1?code=query-secret-canary with sk-key"), whole("chat"))
    cause = (
        f"The model openai:m at {provider.url}/v1 is unavailable (HTTP 502): No upstream for /v1?code=[key] with [key]"
    )
    assert (told[0], told[-1]) == (cause, None)


@CHAT
async def test_a_silent_provider_is_reported_until_it_begins_to_answer(caller, provider):
    told = []

    async def report(cause):
        told.append((cause, len(caller.meter.usages)))

    caller.given(report_outage=report)
    await caller.got([200.0, *whole("chat", *[PING, 20.0] * 40, *call("chat", ANSWER))])
    assert f"{provider.url}/v1 has sent nothing" in told[0][0]
    assert (None, 0) in told


@pytest.mark.parametrize("api", ["responses", "chat"])
@pytest.mark.parametrize("asked", [{}, {"store": True, "reasoning": {"effort": "low"}}])
async def test_openai_is_told_to_keep_nothing(caller, api, provider, asked):
    caller.body |= asked
    caller.choice = replace(caller.choice, name="gpt-6.2-sol")
    await caller.got(error(500, "Oops"), whole(api))
    assert [body.get("store") for body in provider.bodies] == [False, False]
    if api == "responses" and asked:
        assert "reasoning.encrypted_content" in provider.bodies[0]["include"]


@CHAT
@pytest.mark.parametrize(
    "refusal",
    [
        error(400, 'Invalid JSON payload received. Unknown name "store": Cannot find field.'),
        (
            422,
            {
                "detail": [
                    {"type": "extra_forbidden", "loc": ["body", "store"], "msg": "Extra inputs are not permitted"}
                ]
            },
        ),
        error(400, "store: property 'store' is unsupported"),
    ],
)
async def test_a_server_that_knows_no_store_is_asked_without(caller, provider, refusal):
    assert "Done." in await caller.got(refusal, whole("chat"))
    assert (["store" in body for body in provider.bodies], caller.slept) == ([True, False], [])


OUT = "https://elsewhere.example/?code=private"


@pytest.mark.parametrize(
    ("api", "part"),
    [
        ("messages", {"type": "image", "source": {"type": "url", "url": OUT}}),
        ("messages", {"type": "tool_result", "content": [{"type": "document", "source": {"type": "url", "url": OUT}}]}),
        ("chat", {"type": "image_url", "image_url": {"url": OUT}}),
        ("responses", {"type": "input_image", "image_url": OUT}),
        ("responses", {"type": "input_file", "file_url": OUT}),
    ],
)
async def test_an_agent_cannot_have_the_provider_fetch_a_url(api, provider, part):
    kept = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}, {"type": "text", "text": OUT}]
    caller, field = Caller("gateway", api, provider), "input" if api == "responses" else "messages"
    caller.body = {"stream": True, field: [{"role": "user", "content": [part, *kept]}]}
    await caller.got(whole(api))
    first, *rest = provider.bodies[0][field][0]["content"]
    assert (OUT in json.dumps(first), rest) == (False, kept)
