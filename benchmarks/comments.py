"""Measures what ten times as many waiting comments cost, in new software and in a change to existing code."""

import re
import resource
import time

from benchmarks.rig import Row, engine_with
from devloop.records.change.plan import PlanRevision
from devloop.records.prd.model import PrdRevision
from devloop.testing import greeter, library
from devloop.testing.driver import Driver
from devloop.testing.script import Script
from tests.engine.parts import Held
from tests.support import words

FEW, MANY = 20, 200
_WISH = re.compile(r"Wish (\d+):")


async def measure(folder):
    rows = []
    for name, begin in (("new software", _new_software), ("a change", _change)):
        few, many = [await _cost(folder / f"{name} {count}", begin, count) for count in (FEW, MANY)]
        for what, unit in (("Tokens", "tokens"), ("DevLoop's CPU time", "ms"), ("Peak memory", "MB")):
            detail = f"{many[unit]:,.0f} {unit} over {few[unit]:,.0f}"
            detail += f"; {many['rounds']} revisions over {few['rounds']}" * (unit == "tokens")
            measured = f"{what} with {MANY} waiting comments, over {FEW}: {name}"
            rows.append(Row(measured, many[unit] / few[unit], at_most=MANY / FEW, detail=detail))
    return rows


async def _cost(folder, begin, count):
    """Builds a project whose comments all come while its PM is at its first call."""
    script, began = Script(), time.process_time()
    wishes = [
        f"Wish {number}: please keep the wording short and plain, as our other tools do." for number in range(count)
    ]
    async with engine_with(script, folder / "data") as (engine, model):
        project, pm = await begin(engine, script, folder)
        await project.until(lambda: pm.asked)
        for wish in wishes:
            await project.send(wish)
        await project.until(lambda: len(project.state.progress.feedback) == count)
        pm.let_go()
        await project.rest()
    assert project.outcome == "shipped", project.told
    assert [said.text for said in project.state.prd.feedback] == wishes
    return {
        "tokens": sum(request.tokens for request in model.requests),
        "rounds": project.state.prd.rev - 1,
        "ms": 1000 * (time.process_time() - began),
        "MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


async def _new_software(engine, script, _):
    def revise(request):
        return PrdRevision(change="Plainer.", added_to_scope={"assumptions": _decided(request.prompt, only_new=True)})

    script["pm/init"] = pm = Held(greeter.PRD)
    script["pm/incremental"] = revise
    script["architect/generate"] = words.design()
    script["coder"], script["tester"] = words.codes(), words.checks()
    return await Driver.start(engine, words.REQUIREMENT), pm


async def _change(engine, script, folder):
    repository = library.Library.create(folder / "slugs")
    engine.add_source(repository.ORIGIN, repository)
    library.script_the_fix(script)
    script["pm/plan"] = pm = Held(library.PLAN)
    script["pm/replan"] = lambda request: PlanRevision(change="Plainer.", decisions=_decided(request.prompt))
    return Driver(engine, (await engine.create(repository.request(library.ISSUE))).id), pm


def _decided(prompt, *, only_new=False):
    """Gives one decision for each comment in a prompt, as a PM would that notes them all."""
    comments = prompt.rpartition("# New feedback")[2] if only_new else prompt
    return [f"Wording number {number} is short and plain." for number in _WISH.findall(comments)]
