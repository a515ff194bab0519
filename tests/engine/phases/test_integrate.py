"""L2 tries a repair on inputs that its Coder has not seen, and keeps what the pages looked like."""

import re

import pytest

from devloop.api import DesignPatch
from devloop.records.integration.cases import Screenshot
from devloop.records.state.shipment import Shipment
from devloop.store import layout
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import DONE, codes, writes_tests
from devloop.testing.scripted import reply, write
from tests.engine import in_process
from tests.engine.parts import requests, wrong
from tests.support import words


def shouting(word, loud):
    case = words.case(expression=f'loud("{word}")')
    return case.but(steps=[case.steps[0].but(expect={"status": 0, "stdout": loud})])


def coding(loud):
    return reply(
        write(words.code_file(), f"def word():\n    return 'hi'\n\n\ndef loud(text):\n    return {loud}\n"), DONE
    )


def by_heart():
    """Returns a Coder that answers only the inputs that it has been shown, and adds each new one."""
    known = {}

    def answer(request):
        shown = re.findall(r'loud\("(\w+)"\).*?expected "([^"]+)"', request.prompt, re.DOTALL)
        known.update(shown)
        return coding(f"{known}.get(text)")

    return answer


def twin(request):
    word = f"new{'w' * request.call.ordinal}"
    return DesignPatch(summary="Other words.", cases=[shouting(word, f"{word}!")])


def results(project):
    return [[failure["mismatch"][:17] for failure in run["failures"]] for run in project.events("integration.result")]


@pytest.fixture
def shouts(wordy, script):
    script["architect/generate"] = words.design().but(cases=[shouting("ho", "ho!")])
    script["architect/vary"] = twin
    script["bug-triager"] = words.diagnosis("impl_bug", words.UNIT)
    script["coder/implement"] = coding("None")


@pytest.mark.parametrize(("word", "twins"), [("ho", 2), ("{{word1}}", 0)], ids=["fixed inputs", "fresh inputs"])
async def test_code_that_answers_only_what_it_was_shown_does_not_ship(shouts, build, script, word, twins):
    script["architect/generate"] = words.design().but(cases=[shouting(word, f"{word}!")])
    script["coder"] = by_heart()

    project = await build()

    assert (project.outcome, project.tags) == ("l2_blocked", [])
    assert project.calls("architect").count(("vary", None)) == twins
    assert results(project) == [["stdout: expected "], *[["with other inputs" if twins else "stdout: expected "]] * 2]


async def test_a_true_repair_passes_its_twin_and_ships_as_the_same_revision(shouts, build, script, model):
    script["coder"] = coding("text + '!'")
    same, renamed = shouting("ho", "ho!"), shouting("hey", "hey!").but(id="other")
    script["architect/vary"] = [*(DesignPatch(summary="Twin.", cases=[case]) for case in (same, renamed)), twin]

    project = await build()

    assert (project.tags, results(project)) == (["shipped-v1-1"], [["stdout: expected "], []])
    refusals = [request.latest for request in requests(model, "architect", "vary")[1:]]
    assert ("played before" in refusals[0], "the id of the case" in refusals[1]) == (True, True)
    assert "other inputs" not in project.told
    assert "ho!" in (project.root / "DESIGN.md").read_text()
    assert "ho!" not in project.product("log", "--patch", project.shipped), "a Coder can read all of the product"


async def test_a_repair_that_got_no_twin_ships_and_the_reader_is_told(shouts, build, script):
    script["coder"] = coding("text + '!'")
    script["architect/vary"] = DesignPatch(summary="It takes no input.")

    assert "The case shouts passes after a repair, and was not played with other inputs." in (await build()).told


@pytest.mark.extended
async def test_the_default_script_has_a_twin_for_the_greeter(engine, script, remembered_jobs):
    script["coder/implement"] = codes(greeter.service('"Hello, Ann"'))
    script["tester/regression"] = writes_tests(greeter.greeting_test() + greeter.greeting_test("Bob", test="test_bob"))
    script["bug-triager"] = words.diagnosis("impl_bug", "greet-be")

    project = await Driver.build(engine)

    assert (project.tags, len(project.calls("integrator"))) == (["shipped-v1-1"], 3)


async def test_a_flake_needs_no_twin(build, script, integrator):
    integrator.mishaps = [wrong]
    script["bug-triager"] = words.diagnosis("infra_flake")

    project = await build()

    assert (project.outcome, project.calls("architect")) == ("shipped", [("generate", None)])


async def test_screenshots_are_kept_and_named_in_the_shipment(build, integrator):
    async def photograph(task, context):
        playback = await in_process.play(task, context)
        return playback.but(screenshots=[Screenshot(case="shouts", page="/", png=b"\x89PNG\xff")])

    integrator.answer = photograph

    project = await build()

    shipment = project.folder.read(layout.shipment("shipped-v1-1"), Shipment)
    [shot] = shipment.screenshots
    assert (shot.case, shot.page) == ("shouts", "/")
    assert (project.root / layout.screenshot(shipment.integration_run, shot.name)).read_bytes() == b"\x89PNG\xff"
