"""Honest tests: what a suite must be before it counts, and how it changes afterwards."""

from devloop.api import Coverage
from devloop.records.roles.tasks import Dispute, Ruling
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, submit, write
from tests.engine.parts import bug_roads, prompts, requests
from tests.support import words
from tests.support.words import UNIT, checks, codes

TEST = words.id_of()
HOLLOW = checks("True")


def disputes(quote=f"{UNIT} says hi"):
    return reply(submit(Dispute(test="test_ac1_says", quote=quote, reason="It asks for another word.")))


async def test_a_criterion_whose_tests_never_fail_blocks_the_unit_and_costs_no_coder(build, script):
    script["tester"] = HOLLOW

    project = await build()

    assert project.outcome == "unit_blocked"
    assert [mode for mode, _ in project.calls("tester")] == ["write", "strengthen", "strengthen"]
    assert "none of its tests can fail" in project.told

    script["tester"] = checks()
    assert (await project.say("/resume")).outcome == "shipped"
    assert len(project.calls("coder")) == 1


async def test_a_spare_test_that_never_fails_is_named_in_the_release(build, script):
    script["tester"] = checks(spare="True")

    project = await build()

    assert project.outcome == "shipped"
    assert f"never seen to fail: {words.id_of('spare')}" in project.told


async def test_a_criterion_without_a_test_is_asked_for_and_then_blocks_the_unit(build, script, model):
    script["tester"] = reply(write(words.tests_file(), words.suite().replace("ac1_", "")), DONE)

    project = await build()

    assert "AC1: No test ran under the name" in requests(model, "tester")[1].latest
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
    assert project.file(words.tests_file()) == words.suite()
    assert {"test_disputed", "dispute_ruled"} <= {entry.kind for entry in project.folder.timeline()}


async def test_an_upheld_test_stays_as_it_was_and_there_is_no_third_dispute(build, script, model):
    script["coder"] = [codes(word="'no'"), disputes(), disputes(), codes()]
    script["tester/dispute"] = checks("word() == 'no'", then=submit(Ruling(test_was_wrong=False, reason="It stands.")))

    project = await build()

    assert project.outcome == "shipped"
    assert ["submit_dispute" in request.tools for request in requests(model, "coder")] == [True, True, True, False]
    assert prompts(model, "coder")[-1].count("It stands.") == 2
    assert project.file(words.tests_file()) == words.suite()


async def test_resume_lets_the_coder_dispute_a_wrong_test_that_was_upheld_twice(build, script):
    upheld = Ruling(test_was_wrong=False, reason="It stands.")
    script["tester/write"] = checks("word() == 'bye'")
    script["coder/retry"] = disputes()
    script["tester/dispute"] = [upheld, upheld, checks(then=submit(upheld.but(test_was_wrong=True)))]

    project = await build(retry_budget=3)

    assert project.outcome == "unit_blocked"
    assert (await project.say("/resume")).outcome == "shipped"


async def test_a_waived_test_no_longer_holds_the_unit_back_and_the_release_says_so(build, script):
    script["tester"] = checks(extra="loud() == 'HI!'")
    project = await build(retry_budget=1)
    [bug] = project.state.bugs
    assert f"/wontfix {bug} NOTE" in project.told

    await project.say(f"/wontfix {bug} We don't need the mark.")
    assert (project.outcome, "/resume" in project.told) == ("unit_blocked", True)
    await project.say("/resume")

    assert project.outcome == "shipped"
    assert f"waived, and may fail: {words.id_of('extra')}" in project.told
    assert "Unit tests passed: 1." in project.told
    assert "test_extra" in project.file("README.md").replace("\\", "")
    assert bug_roads(project) == [(words.id_of("extra"), ["open", "wontfix"])]
    move = project.state.bugs[bug].status_history[0]
    assert (move.by, move.note) == ("ann", "We don't need the mark.")


async def test_a_testers_own_names_serve_if_it_maps_them_and_nothing_of_the_proof_ships(build, script):
    named = Coverage(tests={"AC1": [f"{words.tests_file()}::test_says"]})
    script["tester"] = reply(write(words.tests_file(), words.suite().replace("ac1_", "")), submit(named))

    project = await build()

    assert project.state.change.proofs[f"{UNIT}.AC1"].result.tests == [words.id_of("says")]
    assert (
        "devloop" not in project.product("log", "--patch", "--format=", project.shipped, "--", "src", "tests").lower()
    )
