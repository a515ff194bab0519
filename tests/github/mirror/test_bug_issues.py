import pytest

from devloop.engine.services import Options
from devloop.records.state.project import Budgets
from tests.github.mirror.reading import TAG, bug_issues, say


@pytest.fixture
def options():
    return Options(budgets=Budgets(retry_budget=1))


def state(issue):
    return issue.state, issue.state_reason


async def build(github, repo, site, bug_issues=None):
    if bug_issues:
        await github.commit(repo, {".github/devloop.yml": f"bug_issues: {bug_issues}\n"})
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)
    return issue


async def test_an_integration_failure_is_a_sub_issue_that_closes_and_reopens_with_its_bug(
    github, repo, site, stand_ins
):
    stand_ins.failing_cases["greets"], stand_ins.diagnosis = 1, "spec_ambiguous"
    issue = await build(github, repo, site)
    (bug,) = bug_issues(repo)
    assert (issue.sub_issues, bug.state) == ([bug.id], "open")
    assert "`greets` failed at step 1" in bug.body
    assert "- `/wontfix NOTE`" in bug.body
    assert github.issue_url(bug) in issue.comments[0].body

    await say(site, issue, "/resume")
    assert state(bug) == ("closed", "completed")
    assert f"/releases/tag/{TAG}" in bug.body
    assert "Open bugs" not in issue.comments[0].body

    stand_ins.failing_cases["greets"] = 1
    await say(site, issue, "It waves.")
    assert state(bug) == ("open", "reopened")
    assert "It came back" in bug.body
    assert (bug_issues(repo), len(site.projects())) == ([bug], 1)


@pytest.mark.extended
async def test_a_fixed_bug_stays_open_until_the_fix_has_been_pushed(github, repo, site, stand_ins):
    stand_ins.failing_cases["greets"] = 1
    github.protect(repo, "refs/tags/*", "Tags are restricted.")
    issue = await build(github, repo, site)
    assert (bug_issues(repo)[0].state, repo.releases, repo.check_runs) == ("open", [], [])

    github.unprotect(repo)
    await say(site, issue, "/resume")

    assert state(bug_issues(repo)[0]) == ("closed", "completed")


@pytest.mark.extended
async def test_a_blocked_unit_gets_one_issue_however_many_tests_fail(github, repo, site, stand_ins):
    stand_ins.tests = [f"test_ac1_{number:02}" for number in range(30)]
    stand_ins.stack.failing_tests = set(stand_ins.tests)

    issue = await build(github, repo, site)

    (bug,) = bug_issues(repo)
    assert all(test in bug.body for test in stand_ins.tests)

    stand_ins.stack.failing_tests = set()
    await say(site, issue, "/resume app-be", on=bug)
    assert [state(each) for each in bug_issues(repo)] == [("closed", "completed")]


@pytest.mark.extended
async def test_a_run_in_which_every_case_fails_opens_only_a_few(github, repo, site, stand_ins):
    stand_ins.cases = [f"case-{number}" for number in range(12)]
    stand_ins.failing_cases.update(stand_ins.cases)

    await build(github, repo, site)

    assert len(bug_issues(repo)) == 5


@pytest.mark.extended
@pytest.mark.parametrize(("choice", "expected"), [("all", 3), ("none", 0)])
async def test_a_repository_can_ask_for_every_bug_or_for_none(github, repo, site, stand_ins, choice, expected):
    stand_ins.tests = ["test_ac1_a", "test_ac1_b", "test_ac1_c"]
    stand_ins.stack.failing_tests = set(stand_ins.tests)

    await build(github, repo, site, choice)

    assert len(bug_issues(repo)) == expected


@pytest.mark.extended
async def test_commands_on_a_bug_issue_close_it_and_are_answered_there(github, repo, site, stand_ins):
    stand_ins.cases, stand_ins.diagnosis = ["a", "b", "c"], "spec_ambiguous"
    stand_ins.failing_cases.update(stand_ins.cases)
    issue = await build(github, repo, site)
    first, second, third = bug_issues(repo)
    said_before = len(issue.comments)

    asked = await say(site, issue, "/wontfix not needed", on=first)
    await say(site, issue, f"/duplicate #{third.number} the same", on=second)

    assert [state(first), state(second)] == [("closed", "not_planned"), ("closed", "duplicate")]
    assert asked.reactions == ["eyes"]
    assert "will not be fixed" in first.comments[-1].body
    assert github.issue_url(third) in second.body
    assert len(issue.comments) == said_before

    await say(site, issue, "/abandon")
    assert state(third) == ("closed", "not_planned")


async def test_a_reply_that_cannot_be_posted_where_it_was_asked_for_goes_to_the_project(github, repo, site):
    issue = await build(github, repo, site)
    await say(site, issue, "/bug It frowns")
    (bug,) = bug_issues(repo)
    assert "could not reproduce" in bug.body
    github.fail(f"POST .*/issues/{bug.number}/comments", status=403)

    await say(site, issue, "/help", on=bug)

    assert "- `/sign-off`" in issue.comments[-1].body


async def test_a_report_is_closed_by_the_release_that_fixes_it(github, repo, site, stand_ins):
    issue = await build(github, repo, site)
    stand_ins.failing_cases["reported"] = 1

    await say(site, issue, "/bug It frowns")

    (bug,) = bug_issues(repo)
    assert (bug.title, state(bug)) == ("It frowns", ("closed", "completed"))
    assert ["Fixed: It frowns" in release.body for release in repo.releases] == [False, True]


async def test_a_deleted_bug_issue_is_left_alone_and_a_server_without_sub_issues_will_do(github, repo, site, stand_ins):
    stand_ins.failing_cases["greets"], stand_ins.diagnosis = 1, "spec_ambiguous"
    github.fail("/sub_issues", status=404)
    issue = await build(github, repo, site)
    assert "part of example/shop#1" in bug_issues(repo)[0].body

    await github.delete_issue(bug_issues(repo)[0])
    await say(site, issue, "/resume")

    assert bug_issues(repo) == []
    assert "⚠️" not in issue.comments[0].body
    assert "Open bugs" not in issue.comments[0].body
