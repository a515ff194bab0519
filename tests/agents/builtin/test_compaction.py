import asyncio
import json
from dataclasses import replace
from itertools import pairwise

import pytest

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.agents.builtin.conversation import Window
from devloop.agents.builtin.summary import NOTES_WANTED, replies_taken_out
from devloop.agents.models.choice import DEFAULT_MODELS
from devloop.api import AgentTimeout, ProviderError, Record, Rejected, Tool
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.services import Options
from devloop.testing.driver import Driver
from devloop.testing.recording import Recording
from devloop.testing.script import codes
from devloop.testing.scripted import ModelReply, ToolCall, reply, shell
from tests.agents.support import CALL, DONE, FINISH, Agent, KeptJournal
from tests.engine.parts import requests

WINDOW = 8000
PROMPT = "Store links, and answer 201. " * 100
OVERFLOWS = {
    "openai": ModelReply("Too many tokens.", status=400, error_code="context_length_exceeded"),
    "anthropic": ModelReply("prompt is too long: 9 tokens > 8 maximum", status=400, error_code="invalid_request_error"),
}


class Path(Record):
    path: str


def size(request):
    return len(json.dumps(request.body, ensure_ascii=False).encode()) // 4


class LongWork:
    """A model that reads one long file a turn, behind a server with a window."""

    def __init__(self, turns=12, overflow=OVERFLOWS["openai"], word="word ", length=500):
        self.turns, self.overflow = turns, overflow
        self.read, self.answered, self.refused = [], [], 0

        async def look(file):
            self.read.append(file.path)
            return f"{word * length}\nend of {file.path}"

        async def write(file):
            return "Written."

        async def run_tests(_):
            raise Rejected("Red.\ntest_ac1: expected 201")

        self.tools = [Tool("look", "", Path, look), Tool("write_file", "", Path, write)]
        self.tools.append(Tool("run_tests", "", Record, run_tests))

    async def __call__(self, request):
        if size(request) > WINDOW:
            self.refused += 1
            return self.overflow
        turn = replies_taken_out(request.prompt) + request.turn
        if request.latest.endswith(NOTES_WANTED):
            self.answered.append(f"notes {turn}")
            return reply(ToolCall("look", {"path": "unasked"}), text=f"Noted before turn {turn}.")
        self.answered.append(turn)
        first = [ToolCall("write_file", {"path": "links.py"}), ToolCall("run_tests", {})] if turn == 1 else []
        return FINISH if turn > self.turns else reply(*first, ToolCall("look", {"path": f"file{turn}"}))

    async def by(self, agent, window=WINDOW, **spec):
        agent.choice |= {"context_tokens": window}
        return await agent.ask(answer=self, prompt=PROMPT, tools=self.tools, **spec)


def compacted(agent):
    return [request for request in agent.requests if request.turn == 1 and replies_taken_out(request.prompt)]


@pytest.mark.parametrize("word", ["word ", "在庫"])
async def test_long_work_stays_within_the_window_and_keeps_what_matters(agent, word):
    work = LongWork(turns=24, word=word)
    assert await work.by(agent) == DONE
    assert work.refused == 0
    assert work.read == [f"file{turn}" for turn in range(1, 25)]
    assert all(request.prompt.startswith(f"{CALL.heading}\n\n{PROMPT}") for request in agent.requests)
    assert 2 <= len(compacted(agent)) <= 6
    for request in compacted(agent):
        last = replies_taken_out(request.prompt)
        kept = [f"Noted before turn {last + 1}.", "links.py", "test_ac1: expected 201", f"end of file{last}\n"]
        assert [text for text in [*kept, f"look file{last - 1} →"] if text not in request.prompt] == []
    assert agent.meter.total.tokens == sum(request.tokens for request in agent.requests)
    assert "Compacted the conversation" in agent.meter.shown


async def test_a_window_that_was_not_given_is_learnt_from_the_server_s_refusal(agent):
    work = LongWork(turns=30, overflow=OVERFLOWS[agent.provider])
    assert await work.by(agent, window=None) == DONE
    assert len(compacted(agent)) >= 3
    assert 1 <= work.refused <= 2
    assert (agent.slept, agent.meter.total.requests) == ([], len(work.answered))


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it"),
        (500, "Context size has been exceeded."),
        (400, "However, the model is loaded with context length of only 8192 tokens, which is not enough."),
        (400, "This model's maximum context length is 8192 tokens."),
        (413, "Request Entity Too Large"),
    ],
)
async def test_other_servers_words_for_it_are_understood(status, words):
    agent = Agent()
    assert await LongWork(overflow=ModelReply(words, status=status)).by(agent, window=None) == DONE
    assert (len(compacted(agent)), agent.slept) == (1, [])


async def test_one_result_far_larger_than_the_window_is_cut_until_it_fits():
    agent = Agent()
    assert await LongWork(turns=1, length=100_000).by(agent, window=None) == DONE
    assert "end of file1" in agent.requests[-1].prompt


async def test_a_server_that_refuses_any_length_ends_the_call_with_advice(agent):
    work = LongWork()
    with pytest.raises(ProviderError, match=r"(?s)longer than .* can read.*DEVLOOP_MODEL_CONTEXT_TOKENS"):
        await agent.ask(reply(ToolCall("look", {"path": "a"})), OVERFLOWS[agent.provider], tools=work.tools)
    assert len(agent.requests) <= 4


async def test_a_task_too_long_for_the_given_window_is_neither_cut_nor_sent(agent):
    agent.choice = {"context_tokens": WINDOW}
    with pytest.raises(ProviderError, match=r"The task alone takes about 10,\d+ tokens, and .* reads 8,000"):
        await agent.ask(FINISH, prompt="word " * 8000)
    assert agent.requests == []


@pytest.mark.parametrize(("window", "later_window"), [(WINDOW, WINDOW), (None, None), (WINDOW, None), (None, WINDOW)])
async def test_wherever_a_crash_falls_no_finished_request_is_paid_for_twice(window, later_window):
    whole, work = Agent(), LongWork()
    journal = KeptJournal(whole.meter)
    await work.by(whole, window, journal=journal)
    keys = [key for key, _ in journal.entries]
    compaction = next(number for number, key in enumerate(keys) if key.endswith("compacted"))

    for crash in [*range(compaction - 3, compaction + 4), len(keys)]:
        kept = journal.entries[:crash]
        paid = work.answered[: sum('"kind":"response"' in text for _, text in kept)]
        resumed, rest = Agent(), LongWork()
        assert await rest.by(resumed, later_window, journal=KeptJournal(resumed.meter, kept)) == DONE
        assert not set(paid) & set(rest.answered)
        assert [turn for turn in paid + rest.answered if isinstance(turn, int)] == list(range(1, 14))
        assert resumed.meter.total.requests == len(rest.answered)
        if window == later_window:
            assert paid + rest.answered == work.answered


async def test_a_circle_is_noticed_even_if_it_spans_compactions():
    agent = Agent()
    agent.choice = {"context_tokens": WINDOW}
    with pytest.raises(AgentTimeout, match="went in circles"):
        await agent.ask(reply(ToolCall("look", {"path": "same"})), tools=LongWork(length=2000).tools)
    assert len(compacted(agent)) >= 2


@pytest.mark.extended
async def test_a_build_that_is_stopped_after_a_compaction_goes_on_from_there(model, script, cache_dir, tmp_path):
    arrived = asyncio.Event()

    async def coder(request):
        if request.latest.endswith(NOTES_WANTED):
            return reply(text="Counting.")
        if not replies_taken_out(request.prompt):
            return reply(shell(f"seq {request.turn} 9999"))
        if not arrived.is_set():
            arrived.set()
            await asyncio.Future()
        return codes()

    script["coder"] = coder
    models = dict.fromkeys(["pm", "architect", "tester"], model.choice())
    backend = BuiltinBackend(models | {"coder": replace(model.choice(), context_tokens=WINDOW)})
    async with running_engine(tmp_path, assemble(backend, cache_dir, Options())) as engine:
        project = await Driver.start(engine)
        await project.until(arrived.is_set)
    *finished, in_flight = requests(model, "coder")
    async with running_engine(tmp_path, assemble(backend, cache_dir, Options())) as engine:
        await engine.pick_up()
        assert (await Driver(engine, project.id).say("/resume")).outcome == "shipped"

    assert "Counting." in in_flight.prompt
    assert [request.body for request in requests(model, "coder")[len(finished) :]] == [in_flight.body] * 2


async def test_a_recording_plays_across_a_compaction(tmp_path):
    turns = [{"calls": [{"name": "look", "arguments": {"path": str(turn)}}]} for turn in range(12)]
    turns.append({"calls": [{"name": "submit_done", "arguments": DONE.model_dump()}]})
    (tmp_path / "requirement.md").write_text("Store links.")
    (tmp_path / "coder.implement.links-db.1.yaml").write_text(json.dumps(turns))
    agent, work = Agent(), LongWork()
    agent.choice = {"context_tokens": WINDOW}
    assert await agent.ask(answer=Recording(tmp_path), tools=work.tools) == DONE
    assert compacted(agent)
    assert work.read == list(map(str, range(12)))


@pytest.mark.parametrize(
    ("given", "known", "used"),
    [(None, None, 128_000), (None, 32_000, 32_000), (None, 1_000_000, 200_000), (900_000, 32_000, 900_000)],
)
def test_the_window_is_the_operator_s_or_else_the_model_s(given, known, used):
    assert Window.of(given, known).tokens == used


def test_a_window_fills_sooner_if_the_server_counts_more_than_was_estimated():
    window = Window(10_000, prompt=1000)
    assert not window.is_full(5000)
    window.note_count(4000, 8000)
    assert window.is_full(5000)


async def test_between_compactions_each_request_begins_with_the_one_before(agent):
    await LongWork().by(agent)
    ordinary = [request for request in agent.requests if not request.latest.endswith(NOTES_WANTED)]
    for before, after in pairwise(ordinary):
        assert (after.body["tools"], after.system) == (before.body["tools"], before.system)
        if after.turn > 1:
            assert after.body["messages"][: len(before.body["messages"])] == before.body["messages"]


async def test_anthropic_gets_cache_points_after_the_tools_the_system_prompt_and_the_conversation():
    agent = Agent("anthropic")
    agent.choice = {"name": DEFAULT_MODELS["anthropic"]}
    await LongWork(turns=2).by(agent)
    for request in agent.requests:
        points = [request.body["tools"][-1], request.body["system"][-1], request.body]
        assert [point["cache_control"]["type"] for point in points] == ["ephemeral"] * 3
        assert json.dumps(request.body).count("cache_control") <= 4
