import json

import pytest

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.agents.schemas import compact_schema
from devloop.api import (
    AgentTimeout,
    Ask,
    Blame,
    Design,
    DesignPatch,
    Diagnosis,
    Done,
    InvalidAnswer,
    PrdDraft,
    PrdRevision,
    Record,
    Rejected,
    SessionSpec,
    Tool,
)
from devloop.testing.model_server import ModelReply, ModelServer, ToolCall
from devloop.testing.scripted import reply, submit
from tests.agents.support import CALL, DONE, FINISH, NotingMeter, in_order, no_problems, opened

HASTY = Done(summary="Too early.")


class Note(Record):
    title: str


def noting(notes, name="note"):
    async def run(note):
        if note.title == "bad":
            raise Rejected("That title is taken.")
        notes.append(note.title)
        return f"Noted {note.title}."

    return Tool(name, "Take a note.", Note, run)


def note(title, name="note"):
    return ToolCall(name, {"title": title})


async def test_the_model_is_given_the_heading_the_prompt_and_a_tool_for_each_answer(agent):
    blame = Blame(culprit="contract", reason="在庫 {{7*7}}")
    assert await agent.ask(reply(submit(blame)), answers=[Done, Blame]) == blame
    [request] = agent.requests
    assert (request.call, request.turn, request.system) == (CALL, 1, "You write code.")
    assert request.prompt == f"{CALL.heading}\n\nStore links."
    assert request.tools == ["submit_done", "submit_blame"]
    assert json.dumps(request.body).count(Done.__doc__) == 1


async def test_tools_run_in_order_and_before_an_answer_in_the_same_reply(agent):
    notes = []

    async def problems(answer):
        notes.append("judged")
        return []

    await agent.ask(
        reply(note("a"), submit(DONE), note("b"), text="One\nTwo"), tools=[noting(notes)], problems=problems
    )
    assert notes == ["a", "b", "judged"]
    assert len(agent.requests) == 1
    assert agent.meter.shown == "One\nTwo\n→ note\n→ note\n→ submit_done\n"


INVALID = {
    "lacks a field": (reply(ToolCall("submit_done", {})), "summary: Field required"),
    "has an unknown field": (reply(ToolCall("submit_done", {"summary": "x", "mood": 1})), "mood: Extra"),
    "is not JSON": (reply(ToolCall("submit_done", "{summary: x}")), "JSON"),
    "is prose": (reply(text="All done!"), "calling submit_done"),
    "is empty": (reply(), "calling submit_done"),
    "is cut off": (ModelReply(calls=[submit(DONE)], cut_off=True), "cut off"),
    "is cut-off prose": (ModelReply("Let me", cut_off=True), "cut off"),
    "was not offered": (reply(submit(Blame(culprit="x", reason="y"))), "one call of submit_done"),
    "is two answers": (reply(submit(DONE), submit(DONE)), "one call of submit_done"),
}


@pytest.mark.parametrize(("invalid", "reason"), INVALID.values(), ids=INVALID)
async def test_an_invalid_answer_goes_back_with_the_reason_and_three_end_the_call(agent, invalid, reason):
    with pytest.raises(InvalidAnswer, match=reason):
        await agent.ask(invalid)
    assert [request.turn for request in agent.requests] == [1, 2, 3]
    assert reason in agent.requests[1].latest


async def test_an_answer_with_problems_can_be_put_right(agent):
    async def problems(answer):
        return [] if answer == DONE else ["No contract has GET /x.", "R2 is not covered."]

    assert await agent.ask(reply(submit(Done(summary="?"))), FINISH, problems=problems) == DONE
    assert "- No contract has GET /x.\n- R2 is not covered." in agent.requests[1].latest


async def test_invalid_answers_of_all_kinds_share_the_tries_and_the_last_reasons_are_kept(agent):
    async def problems(answer):
        return ["R2 is not covered."]

    with pytest.raises(InvalidAnswer) as raised:
        await agent.ask(
            reply(text="Hm."), reply(note("a")), reply(ToolCall("submit_done", {})), FINISH, problems=problems
        )
    assert raised.value.problems == ["R2 is not covered."]
    assert len(agent.requests) == 4


async def test_nothing_of_a_cut_off_reply_is_run(agent):
    notes = []
    await agent.ask(ModelReply(calls=[note("a"), note("b")], cut_off=True), FINISH, tools=[noting(notes)])
    assert notes == []


async def test_bad_tool_calls_are_explained_and_use_no_tries(agent):
    bad = [ToolCall("nope", {}), ToolCall("note", {}), ToolCall("note", "[1"), note("bad")]
    assert await agent.ask(*map(reply, bad), FINISH, tools=[noting([])]) == DONE
    told = [request.latest for request in agent.requests[1:]]
    for text, reason in zip(told, ["no such tool", "title: Field required", "JSON", "title is taken"], strict=True):
        assert reason in text


async def test_an_answer_that_counts_on_a_failed_edit_is_held(agent):
    hasty = reply(note("bad", "edit_file"), submit(HASTY))
    assert await agent.ask(hasty, hasty, hasty, FINISH, tools=[noting([], "edit_file")]) == DONE
    assert "Not submitted" in agent.requests[1].latest


@pytest.mark.parametrize(
    ("calls", "held"),
    [
        ([note("bad", "run_tests"), submit(HASTY)], True),
        ([submit(HASTY), note("bad", "run_tests")], True),
        ([note("green", "run_tests"), note("bad", "run_tests"), submit(HASTY)], True),
        ([note("a", "apply_patch"), submit(HASTY)], True),
        ([note("bad", "run_tests"), note("green", "run_tests"), submit(HASTY)], False),
        ([note("bad"), submit(HASTY)], False),
    ],
)
async def test_an_answer_is_held_if_the_tests_sent_with_it_end_red_or_a_tool_is_unknown(agent, calls, held):
    answer = await agent.ask(reply(*calls), FINISH, tools=[noting([]), noting([], "run_tests")])
    assert answer == (DONE if held else HASTY)


@pytest.mark.parametrize("where", ["tool", "problems", "admit", "record", "stream"])
async def test_other_exceptions_pass_through_unchanged(agent, where):
    fault = OSError("No space left on device")

    async def fail(*_):
        raise fault

    options = {"tool": {"tools": [Tool("note", "", Note, fail)]}, "problems": {"problems": fail}}.get(where, {})
    if not options:
        setattr(agent.meter, where, fail)
    with pytest.raises(OSError, match="No space") as raised:
        await agent.ask(reply(note("a"), submit(DONE), text="A line.\n"), **{"tools": [noting([])]} | options)
    assert raised.value is fault


async def test_an_agent_that_never_answers_is_stopped(agent, monkeypatch):
    monkeypatch.setattr("devloop.agents.builtin.agent.MAX_REQUESTS_PER_CALL", 4)
    with pytest.raises(AgentTimeout, match="4 model requests"):
        await agent.ask(reply(note("again")), tools=[noting([])])
    assert len(agent.requests) == 4


async def test_a_second_ask_continues_the_conversation(agent):
    async with (
        ModelServer(in_order(FINISH)) as server,
        opened(BuiltinBackend({"coder": server.choice(agent.provider)}), agent.meter) as session,
    ):
        await session.ask(Ask("First.", [Done], no_problems))
        await session.ask(Ask("Second.", [Done], no_problems))
    assert (server.requests[1].turn, server.requests[1].latest) == (2, "Accepted.\nSecond.")


async def test_a_reused_session_starts_afresh_on_the_new_call_s_meter(agent):
    second = NotingMeter()
    async with (
        ModelServer(in_order(FINISH)) as server,
        opened(BuiltinBackend({"coder": server.choice(agent.provider)}), agent.meter) as session,
    ):
        await session.ask(Ask("First.", [Done], no_problems))
        assert await session.reuse(SessionSpec(CALL.but(ordinal=2), "Other rules.", second))
        await session.ask(Ask("Second.", [Done], no_problems))
    request = server.requests[1]
    assert (request.call.ordinal, request.turn, request.system) == (2, 1, "Other rules.")
    assert (agent.meter.total.requests, second.total.requests) == (1, 1)


async def test_every_role_s_answers_can_be_offered(agent):
    await agent.ask(FINISH, answers=[Done, PrdDraft, PrdRevision, Design, DesignPatch, Diagnosis])
    assert agent.requests[0].tools[1:3] == ["submit_prd_draft", "submit_prd_revision"]
    assert '"title": "' not in json.dumps(agent.requests[0].body["tools"])


def test_a_schema_has_no_titles_but_keeps_a_field_of_that_name():
    class Page(Record):
        title: str
        note: str | None = None

    fields = {"title": {"type": "string"}, "note": {"type": "string"}}
    assert compact_schema(Page) == {"type": "object", "properties": fields, "required": ["title"]}


def test_a_schema_refers_only_to_a_definition_that_several_places_share():
    class Line(Record):
        text: str

    class Head(Record):
        line: Line

    class Page(Record):
        head: Head
        lines: list[Line]

    schema, line = compact_schema(Page), {"$ref": "#/$defs/Line"}
    assert schema["properties"]["head"]["properties"] == {"line": line}
    assert (schema["properties"]["lines"]["items"], list(schema["$defs"])) == (line, ["Line"])
