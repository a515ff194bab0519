"""What the Architect is shown of the rules and of its design, and what it can ask for."""

import json
from types import SimpleNamespace

import pytest

from devloop.engine.prompts import Prompts
from devloop.records.design.model import Sdd
from devloop.records.errors import Rejected
from devloop.records.prd.model import Prd, PrdRevision
from devloop.records.roles.tasks import DesignTask
from devloop.testing import greeter
from devloop_plugins.roles.architect import Architect
from devloop_plugins.stacks import devloop_stacks
from tests.support import words

PROMPTS, STACKS = Prompts(), {stack.name: stack for stack in devloop_stacks()}
MARKS = {
    "python": "tested with pytest",
    "go": "go vet",
    "service": "POST /api/items",
    "command": "$ ./run add milk",
    "pages": "conventions.packages.web",
    "units": "make no chain",
    "openapi": "operation_id",
}
NAMES = "abcde"


def feature(name, *ids):
    return {"name": name, "requirements": [{"id": each, "text": f"{name} speaks."} for each in ids]}


def serving(name, number):
    unit = words.unit(f"{name}-be", needs=["a-be"] * (name == "b"))
    return unit.but(acceptance=[unit.acceptance[0].but(requirements=[f"R{number}"])])


PRD = Prd(
    rev=1,
    content=greeter.PRD.but(features=[feature(name, f"R{number}") for number, name in enumerate(NAMES, 1)]),
    requirement=words.REQUIREMENT,
)
DESIGN = words.design(*(serving(name, number) for number, name in enumerate(NAMES, 1)))


def revising(mode="revise", **revision):
    prd = PRD.revised(PrdRevision(change="Different.", **revision), [])
    return DesignTask(mode=mode, prd=prd, sdd=Sdd(rev=1, prd_rev=1, design=DESIGN, derived_from={}))


async def itself(call):
    return call


async def asked(task, answer=itself):
    async def ask(system, prompt, answers, tools):
        return await answer(SimpleNamespace(system=system, prompt=prompt, tools={tool.name: tool for tool in tools}))

    async def plan(*steps):
        pass

    context = SimpleNamespace(stacks=STACKS, prompt=PROMPTS.render, answers=[], ask=ask, plan=plan)
    return await Architect().run(task, context)


async def designing(requirement="A tool.", **content):
    prd = Prd(rev=1, content=greeter.PRD.but(**content), requirement=requirement)
    return await asked(DesignTask(mode="generate", prd=prd))


async def use(tool, **arguments):
    return await tool.run(tool.arguments(**arguments))


def shown(text):
    return {name for name, mark in MARKS.items() if mark in text}


@pytest.mark.parametrize(
    ("given", "rules"),
    [
        ({"kinds": ["service"]}, {"python", "service"}),
        ({"kinds": ["command"], "stack": "Go"}, {"go", "command"}),
        ({"kinds": ["command"], "stack": "rust"}, {"python", "go", "command"}),
        ({"kinds": ["pages"]}, {"python", "service", "pages", "units"}),
        ({"kinds": ["service"], "requirement": "openapi: 3.1.0"}, {"python", "service", "openapi"}),
        (
            {"kinds": ["service"], "features": [feature("a", *(f"R{n}" for n in range(1, 8)))]},
            {"python", "service", "units"},
        ),
        ({"kinds": []}, set(MARKS)),
    ],
)
async def test_a_first_design_gets_the_rules_for_what_the_pm_says_is_to_be_made(given, rules):
    assert shown((await designing(**given)).system) == rules


async def test_the_other_rules_can_be_read():
    call = await designing(kinds=["service"])

    assert "command, library, pages, several units, node, go are not shown" in call.system
    assert shown(await use(call.tools["read_guide"], stack="go")) == set(MARKS) - {"python"}
    with pytest.raises(Rejected, match="python, node, go"):
        await use(call.tools["read_guide"], stack="rust")


@pytest.mark.parametrize(
    ("task", "outlined"),
    [
        (revising(amended_features=[feature("Other words", "R2")]), "acde"),
        (revising(amended_features=[feature("c", "R9")]), "abde"),
        (revising(removed=["R1", "R4"]), "bce"),
        (revising(removed=["R1", "R2", "R4"]), ""),
        (revising(amended_features=[feature("c", "R9"), feature("New", "R10")]), ""),
        (revising(added_to_scope={"assumptions": ["All whisper."]}), ""),
        (revising("patch", removed=["R1"]), ""),
    ],
)
def test_units_are_outlined_only_if_feedback_is_known_to_be_about_others(task, outlined):
    assert task.outlined == [f"{name}-be" for name in outlined]


def test_no_unit_is_outlined_after_a_revision_that_did_not_note_which_requirements_it_changed():
    task = revising(removed=["R1"], amended_features=[feature("Other words", "R5")])
    in_format_1 = task.prd.but(changed_at={"features": 2})
    later = in_format_1.revised(PrdRevision(change="Less.", removed=["R2"]), [])

    assert [task.but(prd=prd).outlined for prd in (task.prd, in_format_1, later)] == [["b-be", "c-be", "d-be"], [], []]


async def test_an_outlined_unit_can_be_read_with_its_cases():
    call = await asked(revising(amended_features=[feature("b", "R9")]))

    assert [name for name in NAMES if f"{name}-be says hi" in call.prompt] == ["b"]
    assert [name for name in NAMES if f"{name} speaks." in call.prompt] == ["b"]
    assert call.prompt.count("loud() -> str") == 2, "its own, and that of the unit that it depends on"
    assert '"other_cases": ["shouts"]' in call.prompt
    read = json.loads(await use(call.tools["read_units"], ids=["e-be"]))
    assert [part["id"] for part in read["units"] + read["cases"]] == ["e-be", "shouts"]
    assert read["requirements"] == {"R5": "e speaks."}
    with pytest.raises(Rejected, match="a-be, c-be"):
        await use(call.tools["read_units"], ids=["f-be"])


def amending(unit_id, criterion):
    return words.patch(amended_units=[{"id": unit_id, "acceptance": [{"id": criterion, "text": "It hums."}]}])


@pytest.mark.parametrize(
    ("patch", "read", "is_asked_again"),
    [
        (amending("e-be", "AC1"), [], True),
        (words.patch(words.unit("e-be")), ["a-be"], True),
        (words.patch(words.unit("e-be")), ["e-be"], False),
        (amending("e-be", "AC2"), [], False),
        (amending("b-be", "AC1"), [], False),
        (words.patch(words.unit("new-be")), [], False),
    ],
)
async def test_a_patch_that_overwrites_what_was_only_outlined_is_asked_for_again_with_the_whole_design(
    patch, read, is_asked_again
):
    saw_it = []

    async def answer(call):
        saw_it.append("e-be says hi" in call.prompt)
        if read and "read_units" in call.tools:
            await use(call.tools["read_units"], ids=read)
        return patch if len(saw_it) == 1 else "the second answer"

    last = await asked(revising(amended_features=[feature("b", "R9")]), answer)

    assert (saw_it, last) == (([False, True], "the second answer") if is_asked_again else ([False], patch))
