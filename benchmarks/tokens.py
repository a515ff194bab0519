"""Measures what is sent to the model, counted from the request bodies as characters ÷ 4."""

import json

from benchmarks.rig import Row, engine_with, layered, script_for
from devloop.testing.driver import Driver
from devloop.testing.script import DONE
from devloop.testing.scripted import ToolCall, reply
from tests.support import words


def _tests_first(request):
    return words.codes(then=ToolCall("run_tests", {}))(request) if request.turn == 1 else reply(DONE)


async def measure(folder):
    rows, prefixes = [], set()
    for how, coder in (
        ("the Coder runs the tests, then hands in", _tests_first),
        ("one request a call", words.codes()),
    ):
        first, later = await _requests(folder / how, coder)
        built, revised = (sum(_tokens(request.body) for request in part) for part in (first, later))
        measure = f"Tokens of feedback that changes 1 unit of 12, over the first build's: {how}"
        rows.append(Row(measure, revised / built, at_most=0.2, detail=f"{revised:,} over {built:,}"))
        prefixes |= {_fixed_part(request.body) for request in first + later if request.call.role == "coder"}
    detail = f"{len(prefixes)} distinct in all of its requests"
    return [*rows, Row("The Coder's fixed prompt and tools, tokens", max(map(len, prefixes)) // 4, 2000, detail=detail)]


async def _requests(folder, coder):
    units = layered(12)
    script, changed = script_for(units), units[4]
    script["coder"], script["pm/incremental"] = coder, words.revision()
    script["architect"] = words.patch(words.unit(changed.id, "yo", changed.depends_on))
    async with engine_with(script, folder) as (engine, model):
        project = await Driver.build(engine, words.REQUIREMENT)
        first = list(model.requests)
        await project.say(f"Let {changed.id} say yo.")
    assert project.tags == ["shipped-v1-1", "shipped-v2-2"], project.told
    return first, model.requests[len(first) :]


def _tokens(body):
    return len(_as_sent(body)) // 4


def _fixed_part(body):
    return _as_sent([body["tools"], body["messages"][0]])


def _as_sent(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
