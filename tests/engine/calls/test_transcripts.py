"""What is kept of a call's requests and replies, and how it is shown."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from devloop.cli.main import app
from devloop.engine.housekeeping.tidying import drop_snapshots
from devloop.records.prd.model import Question
from devloop.records.roles.transcript import Part, PartNumbers
from devloop.store import layout, redaction
from devloop.store.transcripts import call_ids, transcript_of
from devloop.testing.driver import Driver
from devloop.testing.scripted import ModelReply, ToolCall, reply
from tests.web.support import PROJECTS, serving

SECRET = 'a-"quoted"-secret-key'


def devloop(project, *words):
    return CliRunner().invoke(app, ["transcript", project.id, *words, "--data-dir", str(project.engine.data_path)])


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from("abcdef"))))
def test_any_requests_can_be_put_together_again_from_parts_that_are_kept_once(requests):
    numbers, kept = PartNumbers(), []
    for request in requests:
        spans, new = numbers.spans(Part(kind="user", text=text) for text in request)
        kept += [part.text for part in new]
        assert [text for first, end in spans for text in kept[first:end]] == request
    assert len(kept) == len(set(kept))


def test_a_long_call_costs_the_same_for_each_request_even_if_its_start_changes():
    numbers, said = PartNumbers(), []
    for turn in range(50):
        said.append(Part(kind="assistant", text=str(turn)))
        spans, new = numbers.spans([Part(kind="system", text="Be brief."), *said])
    assert (len(spans), len(new)) == (1, 1)
    assert len(numbers.spans([Part(kind="system", text="Be long."), *said])[0]) == 2


@pytest.fixture
async def failed(engine, script, monkeypatch, tmp_path):
    """The provider fails once, and then three answers are rejected. A second call asks a question."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(redaction, "_known", [])
    redaction.protect(SECRET)
    wrong = (reply(ToolCall("submit_question", {f"wrong{n}": SECRET}), text="\x1b[2J==== Hm.") for n in range(3))
    replies = [ModelReply(f"Busy, {SECRET}", status=503), *wrong, Question.model_validate({"question": "Which?"})]

    async def in_turn(_):
        return replies.pop(0)

    script["pm/init"] = in_turn
    return await (await Driver.build(engine)).say("/resume")


async def test_all_that_was_sent_and_rejected_is_shown_without_secrets_until_the_clean_up(failed, model, engine):
    first, second = call_ids(failed.folder)
    call = transcript_of(failed.folder, first)
    last = [part for span in call.exchanges[-1].request for part in call.parts[slice(*span)]]
    as_sent = model.requests[3]

    assert [part.name for part in last if part.kind == "tool"] == as_sent.tools
    assert [part.text for part in last if part.kind in ("system", "user")] == [as_sent.system, as_sent.prompt]
    assert [part.kind for part in last[-3:]] == ["assistant", "tool_call", "tool_result"]
    assert (call.status, call.requests, call.usage.tokens) == ("error", 4, sum(r.tokens for r in model.requests[:4]))
    assert "wrong2" in call.error

    shown = devloop(failed, first).output
    assert all(words in shown for words in ("-- system", "HTTP 503", '{"wrong2": "[secret]"}', "parts as above"))
    assert not any(words in shown for words in ("quoted", "\x1b", "\n==== Hm.", second))
    assert (shown.count("-- system"), devloop(failed, first, "--full").output.count("-- system")) == (1, 4)
    assert [json.loads(line)["id"] for line in devloop(failed, "pm", "--json").output.splitlines()] == [first, second]
    assert ((unknown := devloop(failed, "coder")).exit_code, second in unknown.output) == (2, True)

    async with serving(engine) as api:
        calls = f"{PROJECTS}/{failed.id}/calls"
        listed = await api.all(calls, limit=1)
        assert [(each["id"], each["status"]) for each in listed] == [(second, "done"), (first, "error")]
        assert await api.get(f"{calls}/{first}/transcript") == call.model_dump(mode="json")
        await api.get(f"{calls}/call-{'0' * 12}/transcript", 404)

    os.truncate(path := failed.root / layout.transcript(second), path.stat().st_size - 5)
    assert transcript_of(failed.folder, second).status == "unfinished"
    drop_snapshots(failed.folder, failed.state, datetime.now(UTC) + timedelta(days=31))
    assert call_ids(failed.folder) == [second]
