"""New software's pull request is followed up as a change's is, here in a repository that demands signed commits."""

import pytest

from devloop.api import CiDiagnosis, Done, NoChange, PrdRevision
from devloop.testing.scripted import reply, submit, write
from devloop.testing.stand_ins import Plugin, StandInRole
from tests.engine import in_process
from tests.github.pulls.conftest import job_log, said
from tests.publish import people
from tests.support import words

pytestmark = pytest.mark.extended
CODE = words.code_file(words.UNIT)


@pytest.fixture
def plugins(script):
    script["architect/generate"], script["architect"] = words.design(), words.patch()
    script["coder"], script["tester"] = words.codes(), words.checks()
    return [Plugin(stacks=[in_process.WordsStack()], roles=[StandInRole("integrator", in_process.play)])]


async def test_red_ci_a_review_and_a_conflict_each_give_a_signed_version(github, stage, script):
    repo = await github.create_repo("shop", collaborators={"bob": "write"})
    first = await github.commit(repo, {"README.md": "Ours"})
    github.require_signatures(repo)
    github.fail("POST .*/git/commits", times=1, after_effect=True)
    issue = await github.open_issue(repo, "Words", words.REQUIREMENT)
    await stage.rest()
    [pull], done = repo.pulls, submit(Done(summary="Add news"))

    script["bug-triager/ci"] = CiDiagnosis(category="change", cause="No news.", evidence="no NEWS", paths=["NEWS"])
    script["coder/fix_ci"] = reply(write("NEWS", "Greets.\n"), done)
    await github.run_job(repo, pull.head_sha, "news", "failure", log=job_log("check", "no NEWS"))
    await stage.rest()
    fix, was_draft = pull.head_sha, pull.draft
    await github.run_job(repo, fix, "news", "success")
    await stage.rest()

    script["pm/incremental"] = [
        NoChange(reply="By name."),
        PrdRevision(change="Add paging", summary="Greets in pages."),
    ]
    comments = [(CODE, 1, "How does it greet?"), (CODE, 2, "Add paging")]
    review = await github.review(pull, comments=comments, by="bob")
    await stage.rest()

    script["coder/resolve"] = reply(write("NEWS", "Theirs.\nGreets.\n"), done)
    theirs = await github.commit(repo, {"NEWS": "Theirs.\n"})
    await stage.rest()

    git_dir, change = github.git_dir(repo), stage.state.change
    assert (stage.state.project.status, was_draft, pull.draft) == ("shipped", True, False), said(issue.comments)
    assert f"{fix[:7]} should fix it" in said(pull.comments)[0]
    answer, outcome = (said(pull.replies_to(each)) for each in review.comments)
    assert ("By name." in answer[0], "The new version takes this up" in outcome[0]) == (True, True)
    assert (await github.files(repo, pull.head))["NEWS"] == "Theirs.\nGreets.\n"
    assert pull.head_sha == change.head == change.shipped
    assert all(people.git(git_dir, "merge-base", each, pull.head_sha) == each for each in (first, fix, theirs))
    makers = people.git(git_dir, "log", "--format=%an by %cn", f"{theirs}..{pull.head_sha}")
    assert set(makers.split("\n")) == {"devloop[bot] by GitHub"}
    assert people.git(git_dir, "for-each-ref", "refs/devloop") == ""

    await github.commit(repo, {words.tests_file(): None}, branch=pull.head)
    await stage.rest()
    assert (stage.state.project.status, pull.draft, "so this is a draft" in pull.body) == ("shipped", True, True)


async def test_nothing_ships_unsigned_and_an_empty_repository_is_told_what_it_needs(github, stage):
    repo = await github.create_repo("empty")
    github.require_signatures(repo)
    issue = await github.open_issue(repo, "Words", words.REQUIREMENT)
    await stage.rest()
    assert ("Commit a README first" in said(issue.comments)[-1], await github.branches(repo)) == (True, {})

    await github.commit(repo, {"README.md": "Ours"})
    await github.comment(issue, "/resume")
    await stage.rest()

    [pull] = repo.pulls
    assert people.git(github.git_dir(repo), "log", "--format=%cn", f"main..{pull.head_sha}") == "GitHub"
