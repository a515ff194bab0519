from itertools import count

import pytest

from devloop.api import AgentTimeout, Record, Rejected, Tool
from devloop.testing.scripted import ToolCall, reply
from tests.agents.support import DONE, FINISH


class Anything(Record):
    path: str = ""


def tool(name, result):
    async def run(_):
        text = result()
        if text.startswith("Red"):
            raise Rejected(text)
        return text

    return Tool(name, "", Anything, run)


def look(path):
    return ToolCall("look", {"path": path})


def warned(agent, words="going in circles"):
    return [request.turn for request in agent.requests if words in request.latest]


async def test_an_agent_that_repeats_itself_is_warned_and_then_stopped_with_the_reason(agent):
    ticks = count()
    slow = tool("look", lambda: f"12:00:{next(ticks):02} failed in 0.{next(ticks)}s")
    with pytest.raises(AgentTimeout, match=r"went in circles.*The last was: look a\.py"):
        await agent.ask(reply(look("a.py")), tools=[slow])
    assert (warned(agent), len(agent.requests)) == ([4, 5, 6], 6)


async def test_going_back_and_forth_is_a_circle_too_and_something_new_ends_it(agent):
    replies = [reply(look(path)) for path in "ababab" + "c" + "abab"]
    assert await agent.ask(*replies, FINISH, tools=[tool("look", lambda: "same")]) == DONE
    assert warned(agent) == [5, 6, 7, 10, 11, 12]


async def test_the_same_call_with_new_results_is_progress(agent):
    left = count(9, -1)
    await agent.ask(*[reply(look("a"))] * 8, FINISH, tools=[tool("look", lambda: f"{next(left)} tests fail")])
    assert warned(agent) == []


async def test_changes_that_leave_the_same_failure_get_advice_but_no_stop(agent):
    results = iter(["Red: a", *["Red: b"] * 7, "Green", "Green", "Green"])
    tools = [tool("look", lambda: "ok"), tool("run_tests", results.__next__)]
    replies = [reply(look(str(number)), ToolCall("run_tests", {})) for number in range(11)]
    assert await agent.ask(*replies, FINISH, tools=tools) == DONE
    assert (warned(agent, "failed in the same way"), warned(agent)) == ([5, 8], [])
