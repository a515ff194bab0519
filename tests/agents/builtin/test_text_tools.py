import asyncio
import json

import pytest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.tools import ToolDefinition

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.agents.builtin.text_tools import with_calls_read
from devloop.agents.schemas import compact_schema
from devloop.api import Ask, Blame, Done, InvalidAnswer, ProviderError
from devloop.testing.model_server import ModelServer
from devloop.testing.scripted import ModelReply, in_text, reply, submit
from tests.agents.builtin.test_answers import HASTY, Note, note, noting
from tests.agents.support import DONE, FINISH, Agent, KeptJournal, NotingMeter, no_problems, opened

TOOLS = [
    ToolDefinition(name=name, parameters_json_schema=compact_schema(record))
    for name, record in {"note": Note, "submit_done": Done, "submit_blame": Blame}.items()
]
NOTE = '{"name": "note", "arguments": {"title": "a"}}'
NOTED = ("note", {"title": "a"})
REFUSALS = [
    ModelReply("library/tiny:latest does not support tools", status=400),
    ModelReply('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set', status=400),
    ModelReply("tools param requires --jinja flag", status=500),
    ModelReply("Unsupported param: tools", status=500),
    ModelReply("No endpoints found that support tool use.", status=404),
]


def tagged(text):
    return f"<tool_call>\n{text}\n</tool_call>"


def titled(title):
    return [("note", {"title": title})]


READINGS = {
    "tagged": (f"First.\n{tagged(NOTE)}\n{tagged(NOTE)}", [NOTED, NOTED]),
    "unclosed": (f"<tool_call>{NOTE}", [NOTED]),
    "fenced in a tag": (tagged(f"```json\n{NOTE}\n```"), [NOTED]),
    "a tag in a fence": (f"```xml\n{tagged(NOTE)}\n```", [NOTED]),
    "a list": (tagged(f"[{NOTE}, {NOTE}]"), [NOTED, NOTED]),
    "fenced": (f"Here:\r\n```json\r\n{NOTE}\r\n```\r\nDone.", [NOTED]),
    "bare": (f" {NOTE}", [NOTED]),
    "parameters": (NOTE.replace("arguments", "parameters"), [NOTED]),
    "flat": (tagged('{"name": "note", "title": "a"}'), [NOTED]),
    "arguments as a string": (json.dumps({"name": "note", "arguments": '{"title": "a"}'}), [NOTED]),
    "a real line break": (tagged(NOTE.replace('"a"', '"a\nb"')), titled("a\nb")),
    "a call inside a string": (in_text(reply(note(tagged(NOTE)))).text, titled(tagged(NOTE))),
    "after thoughts": (f"<think>{tagged(NOTE.replace('note', 'no'))}</think>{tagged(NOTE)}", [NOTED]),
    "a made-up result": (f"{tagged(NOTE)}<tool_response>ok</tool_response>{tagged(NOTE)}", [NOTED]),
    "an answer alone": ('```\n{"summary": "x"}\n```', [("submit_done", {"summary": "x"})]),
    "half an answer": ('{"culprit": "x"}', [("submit_blame", {"culprit": "x"})]),
    "more than an answer": ('{"summary": "x", "type": 1}', [("submit_done", {"summary": "x", "type": 1})]),
    "prose": ("I would use `<tool_call>` here.", []),
    "an example": ('Such as\n```json\n{"name": "links", "version": "1"}\n```\n```\n{}\n```\n```\n[1,\n```', []),
    "too deep": ("[" * 100_000, []),
}


@pytest.mark.parametrize(("text", "calls"), READINGS.values(), ids=READINGS)
def test_calls_are_read_as_models_write_them(text, calls):
    read = with_calls_read(ModelResponse([TextPart(text)]), TOOLS)
    assert [(call.tool_name, call.args_as_dict()) for call in read.tool_calls] == calls


@pytest.fixture
def texting(agent):
    agent.choice = {"tool_calls": "text"}
    return agent


async def test_in_text_no_tool_is_sent_and_the_work_is_the_same(texting):
    notes = []
    replies = [reply(note("```"), note("bad"), text="First."), reply(), FINISH]
    assert await texting.ask(*map(in_text, replies), tools=[noting(notes)]) == DONE
    assert notes == ["```"]
    assert texting.meter.shown.startswith("First.\n→ note\n→ note\n")
    first, second, third = texting.requests
    assert first.system.startswith("You write code.")
    assert '- submit_done: The files are ready. {"properties":{"summary"' in first.system
    assert "````note\nNoted ```.\n````" in second.latest
    assert "That title is taken" in second.latest
    roles = [message["role"] for message in third.body["messages"] if message["role"] != "system"]
    assert roles == ["user", "assistant", "user", "assistant", "user"]
    assert not any(request.tools for request in texting.requests)


@pytest.mark.parametrize(
    ("written", "told"),
    [
        ('{"name": "edit_file", "arguments": {"title": "say "hi""}}', "Invalid JSON"),
        ('{"name": "\\ud83d", "arguments": {}}', "no such tool"),
        ("<function=edit_file><parameter=title>a", "Invalid JSON"),
        ("edit it", "no such tool"),
    ],
)
async def test_a_broken_call_is_explained_and_holds_the_answer_after_it(texting, written, told):
    hasty = reply(text=tagged(written) + in_text(reply(submit(HASTY))).text)
    options = {"tools": [noting([], "edit_file")], "journal": KeptJournal(texting.meter)}
    assert await texting.ask(hasty, in_text(FINISH), **options) == DONE
    assert told in texting.requests[1].latest


async def test_nothing_of_a_cut_off_text_is_run(texting):
    notes = []
    cut = ModelReply(f"{tagged(NOTE)}<tool_call>{NOTE[:30]}", cut_off=True)
    await texting.ask(cut, in_text(FINISH), tools=[noting(notes)])
    assert (notes, "cut off" in texting.requests[1].latest) == ([], True)


async def calls_made(answer, at_once=1):
    """Two rounds of calls on one back end. Gives whether each request had tools, and whether it described them."""

    async def call():
        async with opened(backend, NotingMeter()) as session:
            assert await session.ask(Ask("Go.", [Done], no_problems)) == DONE

    async with ModelServer(answer) as server:
        backend = BuiltinBackend({"coder": server.choice()}, patience_s=0)
        await asyncio.gather(*(call() for _ in range(at_once)))
        await call()
    return [(bool(request.tools), "<tool_call>" in request.system) for request in server.requests]


NATIVE, TEXT, BOTH = (True, False), (False, True), (True, True)


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: refusal.text[:24])
async def test_a_server_that_refuses_tools_is_found_out_once(refusal):
    async def answer(request):
        return refusal if request.tools else in_text(FINISH)

    assert await calls_made(answer) == [NATIVE, TEXT, TEXT]


async def test_calls_that_are_refused_together_all_go_on():
    together = asyncio.Barrier(2)

    async def answer(request):
        if not request.tools:
            return in_text(FINISH)
        await together.wait()
        return REFUSALS[0]

    assert await calls_made(answer, at_once=2) == [NATIVE, NATIVE, TEXT, TEXT, TEXT]


async def test_a_server_that_drops_tools_in_silence_is_found_out():
    async def answer(request):
        return in_text(FINISH) if "submit_done" in request.system else reply(text="Gladly! Links are stored so.")

    assert await calls_made(answer) == [NATIVE, BOTH, TEXT]


async def test_a_server_that_leaves_the_calls_in_the_text_costs_no_request():
    async def answer(request):
        return in_text(FINISH)

    assert await calls_made(answer) == [NATIVE, TEXT]


async def test_a_model_that_only_chatted_keeps_its_native_calls():
    async def answer(request):
        return reply(text="Hm.") if request.turn == 1 else FINISH

    assert await calls_made(answer) == [NATIVE, BOTH, NATIVE, NATIVE]


async def test_with_native_set_a_refusal_names_the_setting_and_text_stays_text():
    agent = Agent()
    agent.choice = {"tool_calls": "native"}
    with pytest.raises(ProviderError, match="DEVLOOP_MODEL_TOOL_CALLS=text"):
        await agent.ask(REFUSALS[2])
    assert (len(agent.requests), agent.slept) == (1, [])
    with pytest.raises(InvalidAnswer):
        await agent.ask(in_text(FINISH))


async def test_a_replay_reads_replies_as_they_were_first_read_and_goes_on_in_text():
    first, resumed, notes = Agent(), Agent(), []
    journal = KeptJournal(first.meter)
    with pytest.raises(ProviderError):
        await first.ask(in_text(reply(note("a"))), ModelReply(status=401), tools=[noting(notes)], journal=journal)
    await resumed.ask(in_text(FINISH), tools=[noting(notes)], journal=KeptJournal(resumed.meter, journal.entries))
    assert [(request.turn, request.tools) for request in resumed.requests] == [(2, [])]
    assert notes == ["a"]
