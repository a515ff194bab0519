"""Measures what ten times as many waiting comments cost, in new software and in a change to existing code."""

import re
import resource
import time

from benchmarks.rig import Row, engine_with
from devloop.records.change.plan import PlanRevision
from devloop.records.change.tasks import ThreadAnswers
from devloop.records.prd.model import PrdRevision
from devloop.testing import library
from devloop.testing.driver import Driver
from devloop.testing.script import Script
from tests.support import floods, words

FEW, MANY = 20, 200
KINDS = {
    "in one place": floods.comment,
    "alternating": floods.alternating,
    "reviews": lambda number, text: floods.review(number, text, author=("ann", "bob")[number % 2]),
    "with images": floods.with_image,
}
_WISH = re.compile(r"Wish (\d+):")


async def measure(folder):
    rows = []
    for name, ship in (("a change", _change), ("new software", _new_software)):
        for kind, make in KINDS.items():
            few, many = [await _cost(folder / f"{name} {kind} {n}", ship, make, n) for n in (FEW, MANY)]
            for what, unit in (("Tokens", "tokens"), ("DevLoop's CPU time", "ms"), ("Peak memory", "MB")):
                detail = f"{many[unit]:,.0f} {unit} over {few[unit]:,.0f}"
                detail += f"; {many['rounds']} revisions over {few['rounds']}" * (unit == "tokens")
                measured = f"{what} with {MANY} waiting comments, over {FEW}: {name}, {kind}"
                rows.append(Row(measured, many[unit] / few[unit], at_most=MANY / FEW, detail=detail))
    return rows


async def _cost(folder, ship, make, count):
    """Ships a project, and measures its next version, for comments that come while the PM reads the first."""
    script = Script()
    wishes = [f"Wish {n}: please keep the wording short and plain, as our other tools do." for n in range(count - 1)]
    async with engine_with(script, folder / "data") as (engine, model):
        project, revise = await ship(engine, script, folder)
        asked, began = len(model.requests), time.process_time()
        await floods.pile_up(project, script, [make(*each) for each in enumerate(wishes)], revise)
        spent = time.process_time() - began
    assert (project.outcome, len(project.tags)) == ("shipped", 2), project.told
    assert all(wish in said.text for wish, said in zip(wishes, project.state.prd.feedback, strict=True))
    return {
        "tokens": sum(request.tokens for request in model.requests[asked:]),
        "rounds": project.state.prd.rev - 1,
        "ms": 1000 * spent,
        "MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


async def _new_software(engine, script, _):
    def revise(request):
        decided = _decided(request.prompt.rpartition("# New feedback")[2])
        return PrdRevision(change="Plainer.", added_to_scope={"assumptions": decided})

    script["architect/generate"], script["architect"] = words.design(), words.patch()
    script["coder"], script["tester"] = words.codes(), words.checks()
    return await Driver.build(engine, words.REQUIREMENT), revise


async def _change(engine, script, folder):
    def revise(request):
        return PlanRevision(change="Plainer.", requirements=[floods.AMPERSAND], decisions=_decided(request.prompt))

    def answer(request):
        numbers = re.findall(r"## Thread (\d+)", request.prompt)
        return ThreadAnswers(threads=[{"thread": n, "requirements": ["R2"]} for n in numbers], revision=revise(request))

    repository = library.Library.create(folder / "slugs")
    engine.add_source(repository.ORIGIN, repository)
    library.script_the_fix(script)
    project = await Driver(engine, (await engine.create(repository.request(library.ISSUE))).id).rest()
    floods.script_the_ampersand(script)
    script["pm/threads"] = answer
    return project, revise


def _decided(comments):
    """Gives one decision for each comment, as a PM would that notes them all."""
    return [f"Wording number {number} is short and plain." for number in dict.fromkeys(_WISH.findall(comments))]
