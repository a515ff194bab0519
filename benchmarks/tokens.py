"""Measures what is sent to the model and what it answers, counted from the bodies as characters ÷ 4."""

import json
from collections import Counter
from dataclasses import replace
from itertools import cycle

from benchmarks.rig import Row, engine_with, layered
from devloop.evaluation.baseline import Finished, build_alone
from devloop.evaluation.tasks import Words
from devloop.records.design.model import DesignPatch
from devloop.records.prd.model import PrdRevision
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import DONE, Script
from devloop.testing.scripted import ToolCall, reply, shell, submit, write
from tests.support import words

# In characters, for one unit. These are about what a model wrote for the units of two services with several features.
REQUEST, REQUIREMENT, CONTRACT, CASE, FILE, EDIT = 300, 110, 3000, 1100, 7000, 1500
REQUIREMENTS = 4


async def measure(folder):
    first, later = await _twelve_units(folder / "twelve")
    built, revised = (_by_role(part, lambda request: request.tokens) for part in (first, later))
    prefixes = {_fixed_part(request.body) for request in first + later if request.call.role == "coder"}
    ours, alone = await _one_unit(folder / "one")
    return [
        Row(
            "Tokens of feedback that changes 1 unit of 12, over the first build's",
            revised.total() / built.total(),
            at_most=0.15,
            detail=f"{_listed(revised)} over {_listed(built)}",
        ),
        Row(
            "The Coder's fixed prompt and tools, tokens",
            max(map(len, prefixes)) // 4,
            at_most=2000,
            detail=f"{len(prefixes)} distinct in all of its requests",
        ),
        Row(
            "Input tokens of a one-unit project, over one agent's that writes it, tries it and hands it in",
            ours.total() / alone.total(),
            at_most=2,
            detail=f"{_listed(ours)} over {alone.total():,}",
        ),
    ]


async def _one_unit(folder):
    script = Script()
    script["pm/init"] = greeter.PRD.but(kinds=["service"])
    files = write("app.py", greeter.service()), write("run", "#!/bin/sh\nexec python app.py\n")
    script["coder/baseline"] = [
        reply(*files, write("README.md", greeter.DESIGN.readme)),
        reply(shell("python -m py_compile app.py")),
        reply(submit(Finished(summary="Done."))),
    ]
    async with engine_with(script, folder / "data") as (engine, model):
        project = await Driver.build(engine)
        ours = list(model.requests)
        (folder / "alone").mkdir()
        built = await build_alone(folder / "alone", engine.services, Words(greeter.REQUIREMENT, []), lambda _: None)
    assert (project.outcome, built.stop) == ("shipped", None), (project.told, built.stop)
    return [_by_role(part, lambda each: len(_as_sent(each.body)) // 4) for part in (ours, model.requests[len(ours) :])]


async def _twelve_units(folder):
    """Builds units that each serve one feature, then rewords one requirement. Every call takes one request."""
    units = [_full_size(unit, number) for number, unit in enumerate(layered(12))]
    features = [_feature(unit.id, unit.acceptance[0].requirements) for unit in units]
    changed, script = units[4], Script()
    criterion = changed.acceptance[0].but(text=changed.acceptance[0].text.replace("says hi", "says yo"))
    script["pm/init"] = greeter.PRD.but(kinds=["library"], features=features)
    script["architect/generate"] = words.design(*units).but(cases=[_case(unit.id, "hi") for unit in units])
    script["coder"] = lambda request: _padded(words.codes()(request))
    script["tester"] = lambda request: _padded(words.checks()(request))
    feedback = f"Let {changed.id} say yo from now on."
    reworded = _feature(changed.id, criterion.requirements[:1], "It says yo.")
    script["pm/incremental"] = PrdRevision(change=feedback, amended_features=[reworded])
    script["architect/revise"] = DesignPatch(
        summary=feedback,
        amended_units=[{"id": changed.id, "acceptance": [criterion]}],
        cases=[_case(changed.id, "yo")],
        loosened=[{"case": changed.id, "quote": feedback}],
    )
    script["coder/revise"] = _edits(words.code_file(changed.id))
    script["tester/revise"] = _edits(words.tests_file(changed.id))
    async with engine_with(script, folder) as (engine, model):
        project = await Driver.build(engine, f"{words.REQUIREMENT} {_prose(REQUEST * len(units))}")
        first = list(model.requests)
        await project.say(feedback)
    assert project.tags == ["shipped-v1-1", "shipped-v2-2"], project.told
    return first, model.requests[len(first) :]


def _full_size(unit, number):
    ids = [f"R{number * REQUIREMENTS + each}" for each in range(1, REQUIREMENTS + 1)]
    # Half of a contract is shown to the units that depend on it, and half only to its own Coder and Tester.
    api = [f"{line}  # {_prose(CONTRACT // 4)}" for line in unit.exports.api]
    criterion = unit.acceptance[0].but(text=f"{unit.id} says hi. {_prose(CONTRACT // 2)}", requirements=ids)
    return unit.but(exports={"api": api}, acceptance=[criterion])


def _feature(name, ids, text="It says hi."):
    return {"name": name, "requirements": [{"id": each, "text": f"{text} {_prose(REQUIREMENT)}"} for each in ids]}


def _case(unit_id, word):
    case = words.case(unit_id, word, case_id=unit_id)
    return case.but(steps=[case.steps[0].but(call=f"{case.steps[0].call} # {_prose(CASE)}")])


def _padded(answer):
    file, done = answer.calls
    content = f"{file.arguments['content']}\n{_comments(FILE)}# ruff: noqa\n"
    return replace(answer, calls=[write(file.arguments["path"], content), done])


def _edits(path):
    return reply(ToolCall("edit_file", {"path": path, "old": "'hi'\n", "new": f"'yo'\n{_comments(EDIT)}"}), DONE)


def _comments(characters):
    return f"# {_prose(67)}\n" * (characters // 70)


def _prose(characters):
    letters = cycle("Each word is said once, and then it is said again. ")
    return "".join(next(letters) for _ in range(characters)).strip()


def _by_role(requests, tokens):
    counts = Counter()
    for request in requests:
        counts[request.call.role] += tokens(request)
    return counts


def _listed(counts):
    return f"{counts.total():,} ({', '.join(f'{role} {count:,}' for role, count in counts.items())})"


def _fixed_part(body):
    return _as_sent([body["tools"], body["messages"][0]])


def _as_sent(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
