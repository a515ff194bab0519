"""The tests of units that have passed: what another unit's Tester may do to them, and what a changed contract does."""

import pytest

from devloop.api import Coverage
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, submit, write
from tests.engine.parts import prompts, requests
from tests.support import words
from tests.support.words import UNIT, by_unit, checks, codes

BASE = "base-be"
RELAYS = codes(word="base()", preamble="from words.base_be import word as base", loud="'HI'")


@pytest.fixture
def two_units(wordy, script):
    script["architect/generate"] = words.design(words.unit(BASE), words.unit(needs=[BASE]))
    script["coder"] = by_unit(codes(), word_be=RELAYS)
    script["pm/incremental"] = words.revision()


def rewrites_base(text):
    own = write(words.tests_file(), words.suite())
    return lambda _: reply(own, write(words.tests_file(BASE), text), DONE)


async def test_only_the_whole_run_holds_earlier_units_tests(build, script, services):
    ids, jobs, run = ["one-be", "two-be", "three-be"], [], services.environments.run
    units = [words.unit(name, needs=ids[:index]) for index, name in enumerate(ids)]
    script["architect/generate"] = words.design(*units)
    services.environments.run = lambda store, job: jobs.append(job) or run(store, job)

    assert (await build()).outcome == "shipped"

    short = [[path for path in job.only if "canary" not in path] for job in jobs if job.only]
    assert short == [[words.tests_file(name)] for name in ids for _ in ("before", "again")]
    assert sum(not job.only and job.commit != job.base for job in jobs) == len(ids)
    assert sum(job.commit == job.base for job in jobs) <= 2, "no head needs a baseline of its own"


@pytest.mark.parametrize(
    ("text", "told"),
    [(words.suite(BASE, "word"), "It was edited, and no longer fails"), ("def test_other():\n    pass\n", "is gone")],
    ids=["weakens", "drops"],
)
async def test_a_tester_cannot_spoil_another_units_test(two_units, build, script, model, text, told):
    script["tester"] = by_unit(checks(), word_be=rewrites_base(text))

    project = await build()

    assert (project.outcome, project.state.units[UNIT].reason) == ("unit_blocked", "tester_error")
    assert f"{words.id_of(unit_id=BASE)}: It" in (last := requests(model, "tester")[-1].latest)
    assert told in last


async def test_an_edit_that_leaves_another_units_test_as_strong_is_accepted(two_units, build, script):
    script["tester"] = by_unit(checks(), word_be=rewrites_base(words.suite(BASE, "'hi' == word()")))

    project = await build()

    assert (project.outcome, len(project.calls("tester"))) == ("shipped", 2)


async def test_a_criterion_that_a_dependency_meets_is_proven_on_the_dependencys_code(two_units, build, script):
    unit = words.unit(needs=[BASE])
    relayed = unit.acceptance[0].but(id="AC2", text="The base still speaks.")
    script["architect/generate"] = words.design(words.unit(BASE), unit.but(acceptance=[*unit.acceptance, relayed]))
    own = write(words.tests_file(), words.suite())
    through_base = write("tests/test_through.py", words.suite(BASE).replace("ac1", "ac2"))
    script["tester"] = by_unit(checks(), word_be=lambda _: reply(own, through_base, DONE))

    project = await build()

    assert [mode for mode, _ in project.calls("tester")] == ["write", "write"]
    assert project.state.change.proofs[f"{UNIT}.AC2"].result.status == "proven"


async def test_a_later_version_cannot_leave_out_a_test_unless_its_criterion_goes(build, script, model):
    unit = words.unit()
    shouts = unit.acceptance[0].but(id="AC2", text="It shouts.")
    script["architect/generate"] = words.design(unit.but(acceptance=[*unit.acceptance, shouts]))
    script["tester/write"] = checks(ac2_shouts="loud() == 'HI'")
    project = await build()
    script["pm/incremental"] = [words.revision("Tidier."), words.revision("Quieter.")]
    script["architect"] = [
        words.patch(unit.but(summary="Tidier.", acceptance=[*unit.acceptance, shouts])),
        words.patch(unit),
    ]

    await project.say("Tidy it.")
    assert (project.outcome, project.tags) == ("unit_blocked", ["shipped-v1-1"])
    assert "test_ac2_shouts: It passed in the baseline, and is gone" in requests(model, "tester")[-1].latest

    await project.say("It need not shout.")
    assert "shouts" not in project.file(words.tests_file())


async def test_a_dependants_tester_looks_first_when_a_changed_contract_turns_it_red(two_units, build, script, model):
    project = await build()
    script["architect"] = words.patch(words.unit(BASE, "yo"))
    script["tester/review"] = checks("word() == 'yo'")

    await project.say("The base says yo.")

    assert project.tags == ["shipped-v1-1", "shipped-v2-2"]
    assert project.calls("tester")[2:] == [("revise", BASE), ("review", UNIT)]
    assert project.calls("coder")[2:] == [("revise", BASE)]
    assert words.suite(BASE).strip() in prompts(model, "tester", "revise")[0], "it starts from the old suite"
    assert words.id_of() in prompts(model, "tester", "review")[0]
    assert "'yo'" in project.file(words.tests_file())


@pytest.mark.parametrize(
    "review",
    [checks(), checks("True"), reply(write(words.tests_file(), ""), submit(Coverage(tests={})))],
    ids=["kept", "weakened", "dropped"],
)
async def test_a_dependant_whose_test_still_fails_does_not_ship(two_units, build, script, review):
    project = await build(retry_budget=2)
    script["architect"] = words.patch(words.unit(BASE, "yo"))
    script["tester/review"] = review

    await project.say("The base says yo.")

    assert (project.outcome, project.tags) == ("unit_blocked", ["shipped-v1-1"])
    assert [unit.status for unit in project.state.units.units] == ["passed", "blocked"]
