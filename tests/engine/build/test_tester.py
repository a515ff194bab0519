"""Honest tests: what a suite must be before it counts, and how it changes afterwards."""

from devloop.records.tasks import Dispute, Ruling
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import DONE, writes_tests
from devloop.testing.scripted import reply, submit, write
from tests.engine.parts import bug_roads, in_the_sandbox, prompts, requests
from tests.support import words
from tests.support.words import UNIT, checks, codes

TEST = "test_word.py::test_ac1_says"
HOLLOW = checks("True")


def disputes(quote=f"{UNIT} says hi"):
    return reply(submit(Dispute(test="test_ac1_says", quote=quote, reason="It asks for another word.")))


async def test_a_suite_that_asserts_nothing_or_accepts_any_status_is_sent_back(engine, script, model):
    weak = """
def test_ac1_calls(api):
    api.get("/greet/Ann")

def test_ac1_any_status(api):
    assert api.get("/greet/Ann").status_code in range(100, 600)
"""
    script["tester/write"] = writes_tests(weak)

    project = await Driver.build(engine)

    assert project.outcome == "shipped"
    [sent_back] = prompts(model, "tester", "strengthen")
    assert "test_greet.py::test_ac1_calls" in sent_back
    assert "test_greet.py::test_ac1_any_status" in sent_back
    assert project.git("show", "HEAD:units/greet-be/tests/test_greet.py") == greeter.greeting_test()
    assert len(project.calls("coder")) == 1


async def test_a_criterion_whose_tests_never_fail_blocks_the_unit_and_costs_no_coder(build, script):
    script["tester"] = HOLLOW

    project = await build()

    assert project.outcome == "unit_blocked"
    assert [mode for mode, _ in project.calls("tester")] == ["write", "strengthen", "strengthen"]
    assert "no test of AC1 can fail" in project.told

    script["tester"] = checks()
    assert (await project.say("/resume")).outcome == "shipped"
    assert len(project.calls("coder")) == 1


@in_the_sandbox
async def test_a_spare_test_that_never_fails_is_named_in_the_release(build, script):
    script["tester"] = checks(spare="True")

    project = await build()

    assert project.outcome == "shipped"
    assert f"never seen to fail: {UNIT}: test_word.py::test_spare" in project.told


async def test_a_criterion_without_a_test_is_asked_for_and_then_blocks_the_unit(build, script, model):
    script["tester"] = reply(write("test_word.py", words.suite().replace("ac1_", "")), DONE)

    project = await build()

    assert "No test covers AC1" in requests(model, "tester")[1].latest
    assert project.outcome == "unit_blocked"
    assert "the Tester gave no usable suite" in project.told

    script["tester"] = checks()
    assert (await project.say("/resume")).outcome == "shipped"


async def test_a_disputed_test_that_was_wrong_is_corrected_by_the_tester(build, script, model):
    script["tester/write"] = checks("word() == 'bye'")
    script["coder/retry"] = [disputes(quote="words that nobody wrote"), disputes()]
    script["tester/dispute"] = checks(then=submit(Ruling(test_was_wrong=True, reason="The contract says hi.")))

    project = await build()

    assert project.outcome == "shipped"
    assert "must be exact words" in requests(model, "coder", "retry")[1].latest
    assert project.git("show", f"HEAD:units/{UNIT}/tests/test_word.py") == words.suite()
    assert {"test_disputed", "dispute_ruled"} <= {entry.kind for entry in project.folder.timeline()}


async def test_an_upheld_test_stays_as_it_was_and_there_is_no_third_dispute(build, script, model):
    script["coder"] = [codes(word="'no'"), disputes(), disputes(), codes()]
    script["tester/dispute"] = checks("word() == 'no'", then=submit(Ruling(test_was_wrong=False, reason="It stands.")))

    project = await build()

    assert project.outcome == "shipped"
    assert ["submit_dispute" in request.tools for request in requests(model, "coder")] == [True, True, True, False]
    assert prompts(model, "coder")[-1].count("It stands.") == 2
    assert project.git("show", f"HEAD:units/{UNIT}/tests/test_word.py") == words.suite()


async def test_resume_lets_the_coder_dispute_a_wrong_test_that_was_upheld_twice(build, script):
    upheld = Ruling(test_was_wrong=False, reason="It stands.")
    script["tester/write"] = checks("word() == 'bye'")
    script["coder/retry"] = disputes()
    script["tester/dispute"] = [upheld, upheld, checks(then=submit(upheld.but(test_was_wrong=True)))]

    project = await build(retry_budget=3)

    assert project.outcome == "unit_blocked"
    assert (await project.say("/resume")).outcome == "shipped"


async def test_a_dependants_tester_looks_first_when_a_changed_contract_turns_it_red(build, script, model):
    relay = codes(word="base_be.word()", preamble="import base_be", loud="'HI'")
    script["architect/generate"] = words.design(words.unit("base-be"), words.unit(needs=["base-be"]))
    script["coder"] = words.by_unit(codes(), word_be=relay)
    project = await build()

    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(words.unit("base-be", "yo"))
    script["tester/review"] = checks("word() == 'yo'")
    await project.say("The base says yo.")

    assert project.tags == ["shipped-v1-1", "shipped-v2-2"]
    assert project.calls("tester")[2:] == [("revise", "base-be"), ("review", UNIT)]
    assert project.calls("coder")[2:] == [("revise", "base-be")]
    assert words.suite("base-be").strip() in prompts(model, "tester", "revise")[0], "it starts from the old suite"
    assert TEST in prompts(model, "tester", "review")[0]


async def test_a_waived_test_no_longer_holds_the_unit_back_and_the_release_says_so(build, script):
    script["tester"] = checks(extra="loud() == 'HI!'")
    project = await build(retry_budget=1)
    [bug] = project.state.bugs
    assert f"/wontfix {bug} NOTE" in project.told

    await project.say(f"/wontfix {bug} We don't need the mark.")
    assert (project.outcome, "/resume" in project.told) == ("unit_blocked", True)
    await project.say("/resume")

    assert project.outcome == "shipped"
    assert f"Waived, so not run: {UNIT}: test_word.py::test_extra" in project.told
    assert "Unit tests passed: 1." in project.told
    assert "test_extra" in project.git("show", "shipped-v1-1:README.md").replace("\\", "")
    assert bug_roads(project) == [("test_word.py::test_extra", ["open", "wontfix"])]
    move = project.state.bugs[bug].status_history[0]
    assert (move.by, move.note) == ("ann", "We don't need the mark.")


@in_the_sandbox
async def test_a_run_that_never_ended_is_no_test_and_cannot_be_waived(build, script):
    script["coder"] = codes(preamble="import os; os._exit(0)")
    project = await build(retry_budget=1)
    [bug] = [bug.id for bug in project.state.bugs.values() if bug.test_name == "(the test run)"]

    await project.say(f"/wontfix {bug} Never mind.")

    assert "can't be waived" in project.told
    assert project.state.bugs[bug].status == "open"
