"""Feedback, bug reports and people's commits, on a change that has shipped."""

import uuid
from dataclasses import replace

import pytest

from devloop.api import Coverage, Message, NoChange, NotReproduced, PlanRevision, Reproduced
from devloop.testing import library as slugs
from devloop.testing.scripted import reply, shell, submit, write
from tests.engine.parts import in_the_sandbox

AND = slugs.FIXED.replace("title.lower()", 'title.lower().replace("&", " and ")')
AND_TEST = slugs.method("ampersand", "A&B", "a-and-b")
AND_PLAN = PlanRevision(change="Spell out &", requirements=[{"id": "R2", "text": "& becomes and."}])
AND_COVERAGE = Coverage(tests={"R2": [slugs.named("ampersand")]})


def last_prompt(model, role):
    return [request.prompt for request in model.requests if request.call.role == role][-1]


async def push(library, project, files, message="Tidy up"):
    """Commits as a person on the project's branch, and tells the project as a publisher would."""
    branch = f"devloop/{project.id}"
    if not library.git("branch", "--list", branch):
        library.git("fetch", "--quiet", str(project.objects), f"refs/kept/{project.id}/head:refs/heads/{branch}")
    library.git("switch", "--quiet", branch)
    commit = library.commit(files, message)
    library.git("switch", "--quiet", "main")
    now = project.engine.now()
    await project.engine.send(
        project.id, Message(id=uuid.uuid4().hex, kind="merge", author="ann", text=message, at=now, commit=commit)
    )
    await project.rest()
    return commit


async def test_feedback_adds_a_commit_and_cannot_drop_the_last_rounds_test(change, library, script, model):
    project = await change()
    first = project.shipped.commit
    tip = library.commit({"NEWS": "Moved on\n"}, "Add news")
    script["pm/replan"] = [NoChange(), AND_PLAN]
    script["coder/implement"] = slugs.codes(AND, message="Spell out ampersands")
    script["tester/write"] = [
        slugs.writes_tests(slugs.TESTS + AND_TEST, AND_COVERAGE),
        slugs.writes_tests(slugs.NEW_TESTS + AND_TEST, AND_COVERAGE),
    ]

    await project.say("Thanks!")
    assert (project.tags, project.shipped.commit) == (["shipped-v1-1"], first)
    await project.say("Please spell out &.")

    refusal = [request.latest for request in model.requests if request.call.role == "tester"][-1]
    assert "test_runs_are_collapsed: It passed in the baseline, and is gone" in refusal
    assert project.statuses == {"R1": "proven", "R2": "proven"}
    assert project.product("merge-base", first, project.shipped.commit).strip() == first
    assert project.shipped.base.commit == tip
    assert [each.message for each in project.shipped.commits] == [slugs.PLAN.title, "Spell out ampersands"]


@pytest.mark.extended
async def test_a_tester_who_weakens_an_earlier_rounds_test_is_sent_back(change, script, model):
    project = await change()
    script["pm/replan"] = AND_PLAN
    script["coder/implement"] = slugs.codes(AND, message="Spell out ampersands")
    script["tester/write"] = slugs.writes_tests(slugs.NEW_TESTS + AND_TEST, AND_COVERAGE)
    await project.say("Please spell out &.")
    script["pm/replan"] = PlanRevision(change="Spell out @", requirements=[{"id": "R3", "text": "@ becomes at."}])
    script["coder/implement"] = slugs.codes(AND.replace("lower()", 'lower().replace("@", " at ")'))
    weakened = slugs.NEW_TESTS + slugs.method("ampersand", "A", "a") + slugs.method("at", "A@B", "a-at-b")
    script["tester/write"] = slugs.writes_tests(weakened, Coverage(tests={"R3": [slugs.named("at")]}))
    whole = weakened.replace(slugs.method("ampersand", "A", "a"), AND_TEST)
    script["tester/review"] = slugs.writes_tests(whole, Coverage(tests={"R3": [slugs.named("at")]}))

    await project.say("Please spell out @.")

    assert "test_ampersand: It was edited, and no longer fails" in last_prompt(model, "tester")
    assert (set(project.statuses.values()), project.file(slugs.TEST_PATH)) == ({"proven"}, whole)


@pytest.mark.extended
async def test_a_bug_report_gets_a_failing_test_before_any_coder_is_paid(change, script):
    project = await change()
    shown = Reproduced(requirement="& becomes and.", tests=[slugs.named("ampersand")])
    script["tester/reproduce"] = [
        NotReproduced(reason="An empty title gives an empty slug."),
        reply(write(slugs.TEST_PATH, slugs.NEW_TESTS + AND_TEST), submit(shown)),
    ]
    script["coder/implement"] = slugs.codes(AND, message="Spell out ampersands")

    await project.say("/bug It crashes on an empty title")
    assert "could not be reproduced" in project.told
    assert (project.outcome, project.tags) == ("shipped", ["shipped-v1-1"])
    await project.say("/bug The & in A&B is lost")

    assert project.modes("tester") == ["write", "reproduce", "reproduce"]
    assert project.modes("pm") == ["plan"]
    assert project.history == [slugs.PLAN.title, "Spell out ampersands"]
    assert project.statuses == {"R1": "proven", "R2": "proven"}
    assert [bug.status for bug in project.state.bugs.values()] == ["open", "verified"]


@pytest.mark.extended
async def test_peoples_commits_are_kept_and_judged_and_what_they_break_is_mended(change, library, script, model):
    project = await change()
    requests = len(model.requests)

    theirs = await push(
        library, project, {"sample.log": "kept\n", slugs.TEST_PATH: slugs.NEW_TESTS.replace("ends_are", "edges_are")}
    )
    assert (project.shipped.commit, project.tags[-1], len(model.requests)) == (theirs, "shipped-v1-2", requests)
    assert [each.by_people for each in project.shipped.commits] == [False, True]

    script["coder"] = slugs.codes(slugs.FIXED + "# theirs\n", message="Lower the case again")
    await push(library, project, {slugs.CODE_PATH: slugs.FIXED.replace(".lower()", "") + "# theirs\n"}, "Simplify")
    assert project.history == [slugs.PLAN.title, "Tidy up", "Simplify", "Lower the case again"]
    assert "Simplify" in last_prompt(model, "coder")
    assert (project.statuses, project.file("sample.log")) == ({"R1": "proven"}, "kept\n")


@pytest.mark.extended
async def test_after_a_squash_merge_the_next_round_is_a_new_change_to_the_tip(change, library, script):
    project = await change()
    first = project.shipped.commit
    tip = library.commit({slugs.CODE_PATH: slugs.FIXED, slugs.TEST_PATH: slugs.NEW_TESTS}, "Squashed")
    script["pm/replan"] = AND_PLAN
    script["coder/implement"] = slugs.codes(AND, message="Spell out ampersands")
    script["tester/write"] = slugs.writes_tests(slugs.NEW_TESTS + AND_TEST, AND_COVERAGE)

    await project.say("Please spell out &.")

    assert (project.shipped.base.commit, project.statuses) == (tip, {"R2": "proven"})
    assert project.product("diff", "--name-only", tip, project.shipped.commit).split() == [
        slugs.CODE_PATH,
        slugs.TEST_PATH,
    ]
    assert project.product("merge-base", first, project.shipped.commit).strip() == first  # so no push is forced


@pytest.mark.extended
async def test_a_hint_goes_to_the_blocked_unit_which_keeps_its_tests(change, script, model):
    script["coder/implement"] = slugs.codes(slugs.CODE + "# no fix\n")
    project = await change(retry_budget=1)
    script["pm/replan"] = PlanRevision(change="Add a hint", decisions=["Use + in the pattern."])
    script["coder"] = slugs.codes()

    await project.say("Use + in the pattern.")

    assert "Use + in the pattern." in last_prompt(model, "coder")
    assert (project.statuses, project.modes("tester")) == ({"R1": "proven"}, ["write"])


@pytest.mark.extended
async def test_a_round_that_is_withdrawn_leaves_the_last_commit(change, script):
    project = await change(retry_budget=1)
    first = project.shipped.commit
    script["pm/replan"] = [AND_PLAN, PlanRevision(change="Leave & alone", removed=["R2"])]
    script["coder/implement"] = slugs.codes(slugs.FIXED + "# no fix\n")
    script["tester/write"] = slugs.writes_tests(slugs.NEW_TESTS + AND_TEST, AND_COVERAGE)
    assert (await project.say("Please spell out &.")).outcome == "unit_blocked"

    await project.say("Never mind.")

    assert (project.shipped.commit, project.statuses) == (first, {"R1": "proven"})
    assert "leaves its branch" in (await project.say("/sign-off")).told


@pytest.mark.extended
async def test_a_test_that_people_have_emptied_is_no_longer_called_proof(change, library):
    project = await change()

    await push(library, project, {slugs.TEST_PATH: slugs.TESTS + slugs.method("runs_are_collapsed", "a", "a")})

    assert (project.statuses, project.shipped.is_proven) == ({"R1": "unproven"}, False)


@pytest.mark.extended
async def test_a_base_that_conflicts_is_told_and_taken_in_once_people_merge_it(change, library, script):
    project = await change()
    old, branch = project.shipped.base.commit, f"devloop/{project.id}"
    tip = library.commit({slugs.CODE_PATH: slugs.CODE.replace("lower", "casefold")}, "Fold the case")
    script["pm/replan"] = AND_PLAN
    script["coder/implement"] = slugs.codes(AND, message="Spell out ampersands")
    script["tester/write"] = slugs.writes_tests(slugs.NEW_TESTS + AND_TEST, AND_COVERAGE)

    await project.say("Please spell out &.")
    assert project.shipped.base.commit == old
    assert any("Merge main into" in line for notice in project.folder.notices() for line in notice.lines)

    library.git("fetch", "--quiet", str(project.objects), f"refs/kept/{project.id}/head:refs/heads/{branch}")
    library.git("switch", "--quiet", branch)
    library.git("merge", "--no-commit", "--strategy=ours", "main")
    library.commit({slugs.CODE_PATH: AND.replace("lower", "casefold")}, "Merge main")
    await push(library, project, {"NEWS": "Merged\n"})
    assert (project.shipped.base.commit, project.statuses) == (tip, {"R1": "proven", "R2": "proven"})


@pytest.mark.extended
async def test_peoples_commit_that_conflicts_stops_until_it_is_undone(change, library):
    project = await change()
    library.git("branch", f"devloop/{project.id}")

    await push(library, project, {slugs.CODE_PATH: slugs.CODE.replace("lower", "casefold")})
    assert project.outcome == "conflict"
    assert "slugs.py: changed on both sides" in project.told

    await push(library, project, {slugs.CODE_PATH: slugs.CODE, "NEWS": "Undone\n"})
    assert (project.statuses, project.file("NEWS")) == ({"R1": "proven"}, "Undone\n")


@pytest.mark.extended
@pytest.mark.parametrize("is_all_pushed", [True, False])
async def test_a_commit_that_people_took_out_of_the_branch_stays_out(change, library, script, engine, is_all_pushed):
    script["coder/implement"] = slugs.codes(slugs.FIXED, write("secret.txt", "oops"))
    project = await change()
    first, branch = project.shipped.commit, f"devloop/{project.id}"
    if not is_all_pushed:
        script["pm/replan"] = AND_PLAN
        script["coder/implement"] = slugs.codes(AND, message="Spell out ampersands")
        script["tester/write"] = slugs.writes_tests(slugs.NEW_TESTS + AND_TEST, AND_COVERAGE)
        await project.say("Please spell out &.")

    class Pushed:
        async def fetch(self, project, store):
            return replace(await library.fetch(project, store), pushed=first)

    engine.add_source(library.ORIGIN, Pushed())
    library.git("branch", branch)
    await push(library, project, {slugs.CODE_PATH: slugs.FIXED, slugs.TEST_PATH: slugs.NEW_TESTS}, "Amended")

    assert first not in project.product("rev-list", project.shipped.commit)
    assert project.history == ["Amended", "Spell out ampersands"][: 1 if is_all_pushed else 2]
    assert set(project.statuses.values()) == {"proven"}


@pytest.mark.extended
@pytest.mark.parametrize("files", [{"logo.bin": "\0old", "gone.txt": "old", 'z "ü".md': "old\n"}])
@in_the_sandbox
async def test_a_draft_never_writes_over_what_people_changed_meanwhile(change, library, script, model):
    ours = [write("logo.bin", "\0ours"), write("gone.txt", "ours"), write('z "ü".md', "ours\n")]
    script["coder/implement"] = slugs.codes(slugs.CODE, *ours, shell("seq 300000 > big.txt"))
    project = await change(retry_budget=1)
    library.git("branch", f"devloop/{project.id}")
    script["coder"] = [slugs.codes(), slugs.codes(slugs.FIXED, write('z "ü".md', "both\n"))]

    await push(library, project, {"logo.bin": "\0theirs", "gone.txt": None, 'z "ü".md': "theirs\n"})
    await project.say("/resume")

    assert (project.file("logo.bin"), project.file('z "ü".md')) == ("\0theirs", "both\n")
    assert "gone.txt" not in project.product("ls-tree", project.shipped.commit)
