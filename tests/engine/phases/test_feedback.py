"""L3: what a comment changes, what it costs, and in which order."""

import json

import pytest

from devloop.records.design.model import Loosening
from devloop.records.prd.model import NoChange, Question
from devloop.testing import greeter
from tests.engine.parts import Held, bug_roads, prompts
from tests.support import floods, words
from tests.support.words import UNIT, codes


def files(project, folder):
    paths = (path for path in (project.root / folder).rglob("*") if path.is_file())
    return {path.relative_to(project.root / folder).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.extended
async def test_of_twelve_units_only_the_one_whose_contract_changes_is_coded_again(build, script, model):
    others = [f"{letter}-be" for letter in "abcdefghijk"]
    script["architect/generate"] = words.design(*map(words.unit, others), words.unit(needs=others))
    project = await build()
    before, asked, commits = files(project, "units"), len(model.requests), project.subjects
    first = project.shipped

    await project.say("Thanks!")

    assert (project.outcome, project.subjects, project.state.prd.rev) == ("shipped", commits, 1)
    assert [request.call.role for request in model.requests[asked:]] == ["pm"]

    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(words.unit("c-be", "yo"))
    await project.say("Let c say yo.")

    assert project.tags == ["shipped-v1-1", "shipped-v2-2"]
    assert project.calls("coder")[12:] == project.calls("tester")[12:] == [("revise", "c-be")]
    assert [run["unit_id"] for run in project.events("unit.result")[12:]] == ["c-be"]
    after = files(project, "units")
    assert {path.partition("/")[0] for path in before if before[path] != after.get(path)} == {"c-be"}
    changed = project.git("diff", "--name-only", "shipped-v1-1", "shipped-v2-2", "--", "units").split()
    assert changed == ["units/c-be/commit.json", "units/c-be/contract.json"]
    assert project.product("diff", "--name-only", first, project.shipped).split() == [
        *("docs/DESIGN.md", "docs/PRD.md"),
        *(words.code_file("c-be"), words.tests_file("c-be")),
    ]


async def test_units_are_added_changed_and_removed_with_their_history_and_changelog(build, script):
    script["architect/generate"] = words.design(words.unit("old-be"), words.unit(needs=["old-be"]))
    project = await build()
    site, page = files(project, "prd"), (project.root / "sdd.html").read_bytes()

    script["pm/incremental"] = words.revision("The new replaces the old.")
    script["architect"] = words.patch(
        words.unit("new-be"),
        words.unit(word="yo", needs=["new-be"]),
        removed_units=["old-be"],
        cases=[words.case(word="yo")],
        loosened=[Loosening(case="shouts", quote="say yo from now on")],
    )
    await project.say("Replace the old with the new, and say yo from now on.")

    assert project.git("ls-tree", "--name-only", "shipped-v2-2:units").split() == ["new-be", UNIT]
    assert "Case shouts was removed or loosened, as allowed by: say yo from now on" in project.told
    assert not (project.root / "units/old-be").exists()
    [removed] = project.root.glob("history/removed/old-be-*")
    assert set(files(project, removed)) == {"contract.json", "commit.json"}
    assert "old_be" not in project.product("ls-tree", "-r", project.shipped)
    assert all(result["ok"] for result in project.events("integration.result")), "its tests are not missed"
    entries = project.folder.changelog()[4:]
    assert [(entry.kind, entry.rev, entry.trigger, entry.archive_ref) for entry in entries] == [
        ("prd_rev", 2, "human_feedback", "history/prd-rev-1"),
        ("sdd_rev", 2, "prd@rev2", "history/sdd-rev-1"),
        ("units_rev", 2, "prd@rev2", "history/units-rev-1.json"),
        ("integration_spec_rev", 2, "prd@rev2", "history/integration-spec-rev-1.json"),
    ]
    diff = entries[1].diff
    assert (diff.units_added, diff.units_changed, diff.units_removed) == (["new-be"], [UNIT], ["old-be"])
    assert (files(project, "history/prd-rev-1"), files(project, "history/sdd-rev-1")["sdd.html"]) == (site, page)
    assert json.loads((project.root / entries[2].archive_ref).read_text())["units"][0]["id"] == "old-be"
    assert files(project, "prd")["product/personas.html"] == site["product/personas.html"]
    assert project.git("status", "--porcelain") == ""


async def test_comments_wait_for_l1_to_end_and_make_a_revision_each_but_one_design(start, script, model):
    script["coder"] = coder = Held(codes())
    script["pm/incremental"] = [words.revision("First."), NoChange(), words.revision("Second.")]
    project = await start()
    await project.until(lambda: coder.asked)

    first = await project.send("One thing.")
    await project.engine.send(project.id, first)
    for text in ("Nice!", "Another thing.", "/status"):
        await project.send(text)
    await project.until(project.folder.notices)
    assert project.calls("pm") == [("init", None)], "the command was answered at once, and the feedback waits"
    coder.let_go()
    await project.rest()

    assert [said.text for said in project.state.prd.feedback] == ["One thing.", "Another thing."]
    assert [(e["rev"], e["changeSummary"]) for e in project.events("prd.updated")][1:] == [
        (2, "First."),
        (3, "Second."),
    ]
    assert (project.tags, coder.hung_up) == (["shipped-v3-2"], 0)
    [revise] = prompts(model, "architect", "revise")
    assert all(text in revise for text in (words.REQUIREMENT, "One thing.", "Another thing."))


async def test_a_backlog_of_comments_makes_one_revision_and_every_word_reaches_the_builders(start, script, model):
    script["pm/init"] = pm = Held(greeter.PRD)
    script["pm/incremental"] = words.revision()
    project, wishes = await start(), [f"Wish number {number}." for number in range(6)]
    await project.until(lambda: pm.asked)
    for wish in wishes:
        await project.send(wish)
    await project.until(lambda: len(project.state.progress.feedback) == len(wishes))
    pm.let_go()
    await project.rest()

    assert (project.tags, [said.text for said in project.state.prd.feedback]) == (["shipped-v2-1"], wishes)
    for [prompt] in (prompts(model, "pm", "incremental"), prompts(model, "coder")):
        assert all(wish in prompt for wish in wishes)


@pytest.mark.parametrize("asks", [False, True])
async def test_a_backlog_of_reviews_makes_one_revision_and_each_thread_is_answered(build, script, model, asks):
    project = await build()
    messages = [floods.review(n, f"Wish {n}.") for n in range(5)] + [floods.comment(5, "Wish 5.")]
    revision = words.revision("Paging.", reply="[comment 2] By name.", added_to_scope={"cannot_do": ["Deploying."]})

    await floods.pile_up(project, script, messages, [Question(question="Which?")] * asks + [revision])
    if asks:
        await project.engine.send(project.id, answer := floods.review(6, "Wish 6."))
        messages.append(answer)
        await project.rest()

    assert (project.tags[-1], len(prompts(model, "pm", "incremental"))) == ("shipped-v2-2", 2 + asks)
    kept = [(said.author, said.text[-7:]) for said in project.state.prd.feedback]
    assert kept == [("ann", f"Wish {n}.") for n in range(len(messages))]
    told = "This was read with other comments. For all of them, the new version has this change: Paging."
    threads = [floods.thread(n) for n, each in enumerate(messages) if each.review]
    assert floods.replies(project, messages) == {each: [told] for each in threads} | {
        threads[1]: ["By name.", told],
        threads[-1]: ["Deploying.", told],
        messages[5].id: ["Deploying."],
    }


async def test_an_edit_is_feedback_whatever_it_holds_and_what_it_replaces_is_marked(build, script, model):
    project = await build()
    script["pm/incremental"] = words.revision(supersedes=["softly or loudly"])

    await project.say("Libraries that each say a word, loudly.\n/abandon", kind="edit")

    prd = project.state.prd
    assert (project.outcome, prd.rev, prd.requirement) == ("shipped", 2, words.REQUIREMENT)
    assert [(said.edit, said.text[-8:]) for said in prd.feedback] == [(True, "/abandon")]
    assert prompts(model, "architect", "revise")[0].count("softly or loudly") == 2


async def test_a_question_waits_for_words_and_the_answer_goes_into_the_first_prd(build, script, model):
    script["pm/init"] = [Question(question="Which word?"), greeter.PRD]

    project = await build()
    assert (project.outcome, "Which word?" in project.told) == ("question", True)
    await project.say("/resume")
    assert (project.outcome, "plain comment" in project.told) == ("question", True)
    await project.say("The word is hi.")

    assert project.tags == ["shipped-v1-1"]
    assert all(text in prompts(model, "coder")[0] for text in ("Which word?", "The word is hi."))


async def test_what_cannot_be_done_here_is_said_before_any_design(start, script):
    script["pm/init"] = greeter.PRD.but(scope=greeter.PRD.scope.but(cannot_do=["Testing against the real bank"]))
    script["architect/generate"] = architect = Held()

    project = await start()
    await project.until(lambda: architect.asked)

    assert "Testing against the real bank" in project.told


async def test_a_conflict_pauses_the_project_at_the_top_of_the_prd_until_it_is_answered(build, script):
    project = await build()
    script["pm/incremental"] = [Question(question="Soft or silent?", conflict=True), NoChange()]
    await (await project.say("Be mute.")).say("Never mind.")
    assert (project.outcome, project.tags) == ("shipped", ["shipped-v1-1"])

    script["pm/incremental"] = [Question(question="Soft or silent?", conflict=True), words.revision()]
    await project.say("Be silent.")
    assert (project.outcome, project.state.prd.rev) == ("question", 1)
    assert b"data-conflict" in files(project, "prd")["index.html"]
    await project.say("Silent wins.")

    assert project.tags == ["shipped-v1-1", "shipped-v2-2"]
    assert b"data-conflict" not in files(project, "prd")["index.html"]
    assert [said.text for said in project.state.prd.feedback] == ["Be silent.", "Silent wins."]


async def test_nothing_is_built_until_the_plan_as_it_stands_is_approved(build, script):
    project = await build(require_approval=True)
    assert (project.outcome, f"Unit {UNIT}" in project.told) == ("approval", True)

    script["pm/incremental"] = [words.revision(), NoChange()]
    for text in ("/resume", "Change it.\n/approve", "Interesting."):
        assert (await project.say(text)).outcome == "approval"
    assert project.calls("coder") == []
    await project.say("Looks good!\n/approve")

    assert project.tags == ["shipped-v2-2"]


async def test_a_hint_unblocks_a_unit_and_reaches_its_coder_but_a_remark_does_neither(build, script, model):
    script["coder/implement"] = codes(word="'no'")
    script["pm/incremental"] = [NoChange(reply="It says no."), words.revision()]
    project = await build(retry_budget=1)

    await project.say("What is wrong?")
    assert (project.outcome, "It says no." in project.told) == ("unit_blocked", True)
    assert "could not be made to pass" in project.state.stop.headline
    await project.say("Return the word itself.")

    assert project.outcome == "shipped"
    assert "Return the word itself." in prompts(model, "coder")[-1]


async def test_a_reported_bug_gets_a_failing_case_then_a_fix_and_is_reopened_if_it_returns(build, script):
    polite = words.case(word="please", case_id="asks", expression="ASK")
    script["coder"] = codes(preamble="ASK = 'NOW'")
    project = await build()

    script["architect/reproduce"] = words.patch(cases=[polite])
    script["bug-triager"] = words.diagnosis("impl_bug", UNIT)
    script["coder/repair"] = codes(preamble="ASK = 'PLEASE'")
    await project.say("/bug It is rude.")

    assert project.tags == ["shipped-v1-1", "shipped-v1-2"]
    assert bug_roads(project) == [("asks", ["open", "fixing", "fixed", "verified"])]
    assert [bug.source for bug in project.state.bugs.values()] == ["human"]

    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(words.unit().but(summary="Something else."))
    await project.say("Do something else.")

    assert bug_roads(project) == [("asks", ["open", "fixing", "fixed", "verified"] * 2)]
    assert [(e["from"], e["to"]) for e in project.events("bug.reopened")] == [("verified", "open")]


async def test_a_bug_that_no_case_shows_changes_nothing_and_its_reporter_is_asked(build, script):
    project = await build()
    commits = project.subjects
    script["architect/reproduce"] = words.patch(cases=[words.case(case_id="still-shouts")])

    await project.say("/bug It whispers.\n/bug It is quiet.")
    assert (project.outcome, project.subjects) == ("shipped", commits)
    assert all(text in project.told for text in ("could not be reproduced", "/bug TEXT"))

    first, second = project.state.bugs
    await project.say(f"/duplicate {second} {first} The same thing.")
    assert (project.state.bugs[second].status, project.state.bugs[second].duplicate_of) == ("duplicate", first)
    assert "while it is duplicate" in (await project.say(f"/wontfix {second} No.")).told


async def test_a_verified_unit_test_that_fails_again_is_a_new_bug(build, script):
    script["coder"] = [codes(word="'no'"), codes()] * 2
    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(words.unit().but(summary="Something else."))

    project = await (await build()).say("Do something else.")

    assert bug_roads(project) == [(words.id_of(), ["open", "fixing", "fixed", "verified"])] * 2
