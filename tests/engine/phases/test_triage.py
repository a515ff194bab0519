"""L2: the remedy for each diagnosis, the budget and caps, and what triage does to bugs."""

import pytest

from devloop.engine.rules.diagnoses import with_right_path
from devloop.engine.rules.remedies import FailedRun, apply_remedy
from devloop.records.roles.triage import Triage
from devloop.store.step import Step
from tests.engine.parts import LATE, bug_roads, in_the_sandbox, prompts, requests, with_plugin, wrong
from tests.support import words
from tests.support.words import UNIT, checks, codes, diagnosis

WHISPERS = codes(loud="'psst'")
SHOWS_THE_BUG = checks(loud="loud() == 'HI'")


def results(project):
    return [result["ok"] for result in project.events("integration.result")]


@pytest.mark.parametrize(
    ("found", "outcome", "sdd_rev", "resets", "rounds"),
    [
        (diagnosis("contract_mismatch", UNIT), "shipped", "2", 1, 1),
        (diagnosis("impl_bug", UNIT), "shipped", "1", 1, 0),
        (diagnosis("impl_bug", UNIT, confidence=0.5), "shipped", "1", 1, 0),
        (diagnosis("impl_bug", UNIT, confidence=0.49), "l2_blocked", "1", 0, 0),
        (diagnosis("spec_ambiguous", UNIT), "l2_blocked", "1", 0, 0),
        (diagnosis("infra_flake", UNIT), "shipped", "1", 0, 0),
    ],
    ids=lambda value: f"{value.category} {value.confidence}" if hasattr(value, "category") else "",
)
async def test_each_category_has_its_remedy(build, script, integrator, found, outcome, sdd_rev, resets, rounds):
    integrator.mishaps = [wrong]
    script["bug-triager"] = found
    script["architect"] = words.patch(readme="Says what loud() gives.")

    project = await build()

    units, [result] = project.state.units, project.events("triage.result")
    assert (project.outcome, units.sdd_rev, units.l2_rounds) == (outcome, sdd_rev, rounds)
    assert project.moves(UNIT).count("pending") == resets
    assert result.items() >= found.model_dump(include={"category", "confidence", "affected_units"}).items()
    assert f"triage({result['run_id']}): {found.category} · confidence {found.confidence}" in project.subjects
    assert project.folder.read(f"integration/runs/{result['run_id']}/triage.json", Triage).evidence == found.evidence
    if outcome == "l2_blocked":
        assert found.root_cause in project.told
        assert (await project.say("/resume")).outcome == "shipped"


async def test_an_impl_bug_gets_a_regression_test_before_the_coder_repairs_it(build, script, model):
    script["coder/implement"] = WHISPERS
    script["bug-triager"] = [
        diagnosis("impl_bug", UNIT, evidence=f"{words.code_file()}: return 'hush'"),
        diagnosis("impl_bug", UNIT, evidence="word_be.py: return 'psst'"),
    ]
    script["tester/regression"] = [checks(idle="True"), SHOWS_THE_BUG]

    project = await build()

    assert project.outcome == "shipped"
    assert "These words are not in" in requests(model, "bug-triager")[1].latest
    [found] = project.root.glob("integration/runs/*/triage.json")
    assert f"{words.code_file()}: return 'psst'" in found.read_text()
    assert "pass without the change" in requests(model, "tester", "regression")[1].latest
    assert "test_loud" in project.file(words.tests_file())
    assert all(shown in prompts(model, "coder", "repair")[0] for shown in ("in capitals", "return 'psst'"))
    assert bug_roads(project) == [("shouts", ["open", "fixing", "fixed", "verified"])]


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("b.py: x = 1", "b.py: x = 1"),
        ("old/a.py: y = 2", "a.py: y = 2"),
        ("b.py: y = 2", "a.py: y = 2"),
        ("old/c.py: Hello", "a.py: Hello"),
        ("c.py: x = 1", "c.py: x = 1"),
        ("c.py: unseen", "c.py: unseen"),
    ],
)
def test_evidence_under_a_wrong_path_is_put_right_if_only_one_file_can_be_meant(line, right):
    shown = {"a.py": "x = 1\ny = 2\nprint('Hello')", "b.py": "x = 1", "result.json": '"got": "Hello"'}

    assert with_right_path(line, shown | {"d.py": "unseen"}, shown) == right


async def test_the_same_code_is_no_repair_because_one_run_is_lucky(build, script, integrator):
    integrator.mishaps = [wrong, None, wrong, None, wrong]
    script["bug-triager"] = diagnosis("impl_bug", UNIT)

    project = await build()

    assert (project.outcome, project.tags) == ("l2_blocked", [])
    assert "verified" not in bug_roads(project)[0][1]


async def test_a_reported_bug_gets_a_case_and_a_test_and_its_coder_sees_the_report(build, script, model):
    script["coder/implement"] = codes(preamble="quiet = 'HI'")
    project = await build()
    script["architect/reproduce"] = words.patch(cases=[words.case(word="psst", case_id="quiet", expression="quiet")])
    script["bug-triager"] = diagnosis("impl_bug", UNIT)
    script["tester/regression"] = checks(quiet="__import__('words.word_be').quiet == 'PSST'")
    script["coder/repair"] = codes(preamble="quiet = 'PSST'")

    await project.say("/bug The quiet word wakes the baby.")

    assert (len(project.tags), bug_roads(project)) == (2, [("quiet", ["open", "fixing", "fixed", "verified"])])
    assert prompts(model, "coder", "repair")[0].count("wakes the baby") == 1
    assert "test_quiet" in project.file(words.tests_file())


@pytest.mark.extended
async def test_a_failure_that_comes_back_reopens_its_bug_and_the_third_time_blocks(build, script, model):
    script["coder"] = WHISPERS
    script["bug-triager"] = diagnosis("impl_bug", UNIT)

    project = await build()

    assert (project.outcome, results(project)) == ("l2_blocked", [False] * 3)
    assert "the same failure has come 3 times" in project.told
    assert bug_roads(project) == [("shouts", ["open", *["fixing", "fixed", "open"] * 2])]
    [bug], run_id = project.state.bugs.values(), project.events("triage.result")[-1]["run_id"]
    assert bug.fix_refs[-2:] == [run_id, f"integration/runs/{run_id}/triage.json"]
    assert len(requests(model, "tester", "regression")) == 4, "two tries each time, then the Coder goes on"
    assert "You changed nothing" in requests(model, "coder", "repair")[1].latest

    script["coder"] = codes()
    assert (await project.say("Have another go.\n/resume")).outcome == "shipped"


@pytest.mark.extended
async def test_the_third_design_patch_is_applied_and_then_the_rounds_are_spent(build, script, integrator):
    integrator.mishaps = [wrong] * 3
    script["bug-triager"] = diagnosis("contract_mismatch")
    script["architect"] = [words.patch(readme=f"Patch {n}.") for n in range(3)]

    project = await build()

    assert (project.outcome, project.state.units.l2_rounds) == ("l2_exhausted", 3)
    assert [(e["rev"], e["mode"]) for e in project.events("sdd.updated")][1:] == [(n, "patch") for n in (2, 3, 4)]
    assert project.events("project.exhausted")[0]["last_triage"]["category"] == "contract_mismatch"
    assert project.folder.changelog()[-1].trigger == "triage_patch"

    await project.say("Thanks for trying.")
    assert (project.outcome, "/resume" in project.told) == ("l2_exhausted", True)
    await project.say("/resume")
    assert (project.tags, project.state.units.l2_rounds) == (["shipped-v1-4"], 0)


async def test_a_failing_case_is_not_repaired_by_deleting_it(build, script, model):
    easier = words.case(case_id="runs", expression='"HI"')
    script["coder/implement"] = WHISPERS
    script["bug-triager"] = diagnosis("contract_mismatch", UNIT)
    script["architect"] = [
        words.patch(cases=[easier], removed_cases=["shouts"]),
        words.patch(),
        words.patch(words.unit().but(summary="loud() gives the word in capitals.")),
    ]

    project = await build()

    _, deleted, empty = (request.latest for request in requests(model, "architect", "patch"))
    assert "case shouts no longer demands all that it did" in deleted
    assert "changes nothing" in empty
    assert [case.id for case in project.state.sdd.design.cases] == ["shouts"]
    assert (project.tags, f"sdd: patch · {UNIT}" in project.subjects) == (["shipped-v1-2"], True)


async def test_a_failed_assertion_is_a_flake_only_if_it_then_passes_three_times_running(
    build, script, model, integrator
):
    integrator.mishaps = [wrong, None, LATE, None, None, None]
    script["bug-triager"] = diagnosis("infra_flake")

    project = await build()

    assert (project.outcome, results(project)) == ("shipped", [False, True, False, True, True, True])
    assert len(requests(model, "bug-triager")) == 1, "a timeout is a flake without asking"


async def test_what_fails_again_cannot_be_called_a_flake(build, script, model, integrator):
    integrator.mishaps = [wrong, wrong]
    script["bug-triager"] = [diagnosis("infra_flake"), diagnosis("infra_flake"), diagnosis("spec_ambiguous")]

    project = await build()

    assert project.outcome == "l2_blocked"
    assert "Find another cause" in requests(model, "bug-triager")[2].latest


@pytest.mark.extended
@in_the_sandbox
async def test_three_runs_out_of_time_block_until_the_budget_is_raised(build):
    project = await build(integrator_wallclock_ms=1)

    assert (project.outcome, results(project)) == ("l2_blocked", [False] * 3)
    assert {result["category"] for result in project.events("triage.result")} == {"infra_flake"}
    assert "/budget integrator time at least 15m" in project.told

    assert (await project.say("/budget integrator_wallclock_ms 15m\n/resume")).outcome == "shipped"


async def test_a_waived_case_is_not_played_and_the_release_says_so(build, script):
    script["architect/generate"] = words.design().but(cases=[words.case(), words.case(word="bye", case_id="parts")])
    script["bug-triager"] = diagnosis("spec_ambiguous")
    project = await build()
    [bug] = project.state.bugs

    await (await project.say(f"/wontfix {bug} No farewells.")).say("/resume")

    assert project.outcome == "shipped"
    assert all(text in project.told for text in ("cases passed: 1 of 1", "Waived, so not run: parts"))


async def test_feedback_that_came_during_a_failed_run_is_merged_before_any_triage(start, script, integrator):
    async def comment(task, context):
        await project.send("Whispering is fine too.")
        await project.until(lambda: project.state.progress.feedback)
        return await wrong(task, context)

    integrator.mishaps = [comment]
    script["pm/incremental"] = words.revision()

    project = await start()
    await project.rest()

    assert (results(project), project.calls("bug-triager"), project.tags) == ([False, True], [], ["shipped-v2-2"])


class AlwaysRerun:
    name = "default"

    async def decide(self, triage, snapshot):
        return "rerun"


@with_plugin(policies=[AlwaysRerun()])
async def test_a_policy_chooses_the_remedy_but_cannot_lift_a_cap(build, script, integrator):
    integrator.mishaps = [wrong] * 9
    script["bug-triager"] = diagnosis("impl_bug", UNIT)

    project = await build()

    assert (project.outcome, results(project)) == ("l2_blocked", [False] * 3)
    assert len(project.calls("coder")) == 1


@pytest.mark.extended
@in_the_sandbox
async def test_a_new_version_that_breaks_on_the_last_ones_data_is_repaired_before_it_ships(build, script, model):
    def keeping(old_format_is):
        return f"""
import os, pathlib
def keep():
    file = pathlib.Path(os.environ["DATA_DIR"], "kept")
    if file.exists():
        {old_format_is}
    file.write_text("hi")
"""

    script["coder"] = codes(preamble=keeping("pass"), loud="keep() or 'HI'")
    project = await build()

    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(words.unit().but(summary="Keeps a number."))
    script["coder/revise"] = codes(preamble=keeping("int(file.read_text())"), loud="keep() or 'HI'")
    script["bug-triager"] = diagnosis("impl_bug", UNIT)
    await project.say("Keep a number.")

    assert (results(project), project.tags) == ([True, False, True], ["shipped-v1-1", "shipped-v2-2"])
    assert "on data that the last release wrote" in prompts(model, "coder", "repair")[0]


async def test_ten_rounds_of_repairs_are_allowed_even_if_each_failure_is_new(build):
    shipped = (await build()).state
    step = Step(shipped.but(project=shipped.project.but(status="running")), shipped.project.updated_at)
    triage = Triage(**dict(words.diagnosis("impl_bug", words.UNIT)), run_id="run-int-20260513-0001")

    reasons = []
    for round_ in range(11):
        apply_remedy(step, "repair", triage, FailedRun("It failed.", f"failure {round_}", [words.UNIT]))
        reasons.append(step.state.project.blocked_reason)

    assert reasons == [*[None] * 10, "l2_blocked"]
    assert "after 10 rounds" in step.state.stop.headline
