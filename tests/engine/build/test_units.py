"""L1: a unit's moves, and the order in which units are built."""

import asyncio
import json

from devloop.records.roles.tasks import Blame
from devloop.testing.script import DONE
from devloop.testing.scripted import ToolCall, reply, submit, write
from tests.engine.parts import Held, bug_roads, prompts, requests
from tests.support import words
from tests.support.words import UNIT, by_unit, checks, codes

TEST = words.id_of()
WRONG = codes(word="'no'")


async def test_the_same_wrong_code_blocks_within_the_budget_and_resume_gives_a_fresh_one(build, script, model):
    script["coder"] = WRONG

    project = await build()

    assert project.outcome == "unit_blocked"
    assert project.moves(UNIT) == [*["coding", "testing", "failed"] * 5, "blocked"]
    assert [e["retries"] for e in project.events("unit.state") if e["to"] in ("coding", "blocked")] == [*range(6)]
    assert all(shown in project.told for shown in (TEST, "after 5 attempts", "AssertionError", "/resume"))
    assert {"reason": "unit_blocked", "unit_id": UNIT, "suggestion": f"/resume {UNIT}"} in project.events(
        "human_intervention_needed"
    )
    assert "changed nothing" not in prompts(model, "coder")[1]
    assert "changed nothing" in prompts(model, "coder")[2]
    assert len(list(project.root.glob(f"units/{UNIT}/runs/*/result.json"))) == 5
    assert not any(subject.startswith("code") for subject in project.subjects)
    assert project.calls("integrator") == []
    assert bug_roads(project) == [(TEST, ["open", *["fixing", "open"] * 4])], "one bug, however often it fails"

    script["coder"] = codes()
    await project.say(f"/resume {UNIT}")

    assert project.outcome == "shipped"
    assert project.moves(UNIT)[-4:] == ["pending", "coding", "testing", "passed"]
    assert project.state.units[UNIT].retries == 0


async def test_three_red_attempts_and_a_green_one_make_one_code_commit(build, script, model):
    script["coder"] = [*(codes(word=f"'Wrong {n}'") for n in range(3)), codes()]

    project = await build()

    assert [s for s in project.subjects if s.startswith("code")] == [f"code({UNIT}): retry · attempt 4"]
    assert "Wrong" not in project.product("log", "--patch", project.shipped)
    assert project.calls("tester") == [("write", UNIT)]
    last = [request for request in model.requests if request.call.role == "coder"][-1]
    assert last.turn == 1, "each retry is a new session"
    assert all(f"# Attempt {n} failed" in last.prompt for n in (1, 2, 3))
    assert "Wrong 2" in last.prompt, "it starts from its last edits"


async def test_a_red_test_is_a_bug_that_is_fixed_by_a_run_and_verified_by_integration(build, script):
    script["coder"] = [WRONG, codes()]

    project = await build()

    lines = [json.loads(line) for line in (project.root / "bugs.ndjson").read_text().splitlines()]
    assert [line["status"] for line in lines] == ["open", "fixing", "fixed", "verified"]
    assert lines[0].items() >= {"source": "unit_test", "unit_id": UNIT, "test_name": TEST}.items()
    assert lines[2]["fix_refs"] == [project.state.units[UNIT].last_run] != [lines[0]["run_id"]]


async def test_a_coder_without_a_usable_answer_spends_an_attempt(build, script):
    script["coder/implement"] = reply(text="I would write a module.")

    project = await build()

    assert project.moves(UNIT) == ["coding", "failed", "coding", "testing", "passed"]
    assert [(e["agent"], e["code"]) for e in project.events("agent.error")] == [("coder", "InvalidAnswer")]


async def test_the_coder_can_run_the_suite_before_it_hands_in(build, script, model):
    run_tests = ToolCall("run_tests", {})
    script["coder"] = [codes(word="'no'", then=run_tests), codes(then=run_tests), reply(DONE)]

    project = await build()

    _, red, green = (request.latest for request in requests(model, "coder"))
    assert TEST in red
    assert "Green: 2 tests pass" in green
    assert project.moves(UNIT) == ["coding", "testing", "passed"]


async def test_a_verdict_begins_while_the_tests_are_tried_and_is_not_made_again(build, script, services):
    whole, has_begun, run = [], asyncio.Event(), services.environments.run

    async def holding_the_old_codes_run(store, job):
        if job.only:
            await has_begun.wait()
        elif job.commit != job.base:
            whole.append(job)
            has_begun.set()
        return await run(store, job)

    services.environments.run, script["coder"] = holding_the_old_codes_run, WRONG

    project = await build(retry_budget=1)

    assert (project.moves(UNIT), len(whole)) == (["coding", "testing", "failed", "blocked"], 1)


async def test_units_overlap_and_each_starts_when_its_own_dependencies_have_passed(start, script):
    slow, quick = Held(codes()), Held(codes())
    script["architect/generate"] = words.design(
        words.unit("slow-be"),
        words.unit("quick-be"),
        words.unit("next-be", needs=["quick-be"]),
        words.unit(needs=["slow-be", "next-be"]),
    )
    script["coder"] = by_unit(codes(), slow_be=slow, quick_be=quick)

    project = await start()
    await project.until(lambda: slow.asked and quick.asked)
    assert {agent.key for agent in project.state.running_agents} >= {"coder@slow-be", "coder@quick-be"}
    assert project.moves("next-be") == []

    quick.let_go()
    await project.until(lambda: project.engine.snapshot(project.id).units["next-be"].status == "passed")
    assert (project.moves("slow-be"), project.moves(UNIT)) == (["coding"], [])

    slow.let_go()
    assert (await project.rest()).outcome == "shipped"


async def test_two_units_cannot_both_have_one_file(build, script):
    def configures(request):
        return codes(write("src/words/config.py", f"OWNER = {request.call.unit_id!r}\n"))(request)

    script["architect/generate"] = words.design(
        words.unit("one-be"), words.unit("two-be"), words.unit(needs=["one-be", "two-be"])
    )
    script["coder"] = by_unit(configures, word_be=codes())

    project = await build(retry_budget=1)

    assert (project.outcome, project.tags) == ("unit_blocked", [])
    assert "conflict markers" in project.told


async def test_dependants_of_a_blocked_unit_wait_while_the_others_go_on(start, script):
    other = Held(codes())
    script["architect/generate"] = words.design(
        words.unit("bad-be"), words.unit("quick-be"), words.unit(needs=["bad-be", "quick-be"])
    )
    script["coder"] = by_unit(codes(), bad_be=WRONG, quick_be=other)

    project = await start(retry_budget=1)
    await project.until(lambda: project.events("human_intervention_needed"))
    assert project.outcome == "running"
    other.let_go()
    await project.rest()

    assert project.outcome == "unit_blocked"
    assert [unit.status for unit in project.state.units.units] == ["blocked", "passed", "pending"]

    script["coder"] = codes()
    assert (await project.say("/resume")).outcome == "shipped"
    assert project.calls("coder").count(("implement", "quick-be")) == 1


async def test_a_blame_goes_to_triage_once_and_the_dependency_is_repaired(build, script, model):
    blame = reply(submit(Blame(culprit="quick-be", reason="Its loud() whispers.")))
    script["architect/generate"] = words.design(words.unit("quick-be"), words.unit(needs=["quick-be"]))
    script["coder/implement"] = by_unit(lambda _: blame, quick_be=codes(loud="'psst'"))
    script["tester/regression"] = checks(loud="loud() == 'HI'")
    script["bug-triager"] = words.diagnosis("impl_bug", "quick-be")

    project = await build()

    assert project.outcome == "shipped"
    assert project.calls("bug-triager") == [("blame", None)]
    assert "Its loud() whispers." in prompts(model, "bug-triager")[0]
    assert "psst" in prompts(model, "bug-triager")[0]
    assert project.calls("coder")[2:] == [("repair", "quick-be"), ("retry", UNIT)]
    offered = ["submit_blame" in request.tools for request in requests(model, "coder") if request.call.unit_id == UNIT]
    assert offered == [True, False]
