import asyncio
from dataclasses import replace

import pytest

from devloop.engine.phases import prepare
from devloop.github.settings import Pace
from devloop.store import files
from tests.github.mirror.reading import TAG, bug_issues, keys, say, says_shipped
from tests.github.site import until


@pytest.fixture
async def held(github, repo, site, stand_ins):
    """An issue whose build waits for `stand_ins.may_code`."""
    stand_ins.may_code.clear()
    issue = await github.open_issue(repo, "A greeter")
    await until(lambda: issue.labels == ["devloop: building"])
    await site.bot.caught_up()
    return issue


async def assert_all_is_there_once(site, repo, issue, tags, pulls):
    folder, prefix = site.engine.data.folder(await site.project_id(issue)), "issue-1/" if pulls else ""
    tags = [prefix + tag for tag in tags]
    assert sorted(await site.github.tags(repo)) == [release.tag_name for release in repo.releases] == tags
    assert len({(run.name, run.head_sha) for run in repo.check_runs}) == len(repo.check_runs) == 2 * len(tags)
    assert sorted(keys(issue)) == sorted(["status", *(f"notice-{notice.id}" for notice in folder.notices())])
    assert (issue.labels, issue.reactions) == (["devloop: shipped"], ["eyes"])
    assert "DevLoop: Shipped" in issue.app_comments[0].body
    assert f"Latest release: [`{tags[-1]}`]({site.github.web_url}/example/shop/releases/" in issue.app_comments[0].body
    assert [(bug.id, bug.state_reason) for bug in bug_issues(repo)] == [(issue.sub_issues[0], "completed")]
    assert len(repo.pulls) == pulls


@pytest.mark.parametrize("pulls", [0, 1])
async def test_with_github_down_once_it_is_fetched_a_build_finishes_and_is_shown_afterwards(
    github, repo, site, stand_ins, pulls
):
    if pulls:
        await github.commit(repo, {"README.md": "Ours"})
    stand_ins.failing_cases["greets"] = 1
    outages = []
    site.engine.subscribe(lambda event: event.name == "agent.started" and not outages and outages.append(github.fail()))
    issue = await github.open_issue(repo, "A greeter")
    await until(lambda: [project.status for project in site.projects()] == ["shipped"])
    await site.restart()
    assert (await github.tags(repo), says_shipped(issue)) == ({}, False)

    outages[0].end()
    await site.settle(issue)

    await assert_all_is_there_once(site, repo, issue, [TAG], pulls)


@pytest.mark.extended
@pytest.mark.parametrize(("seed", "pulls"), [(1, 0), (2, 1)])
async def test_with_three_calls_in_ten_failing_all_is_shown_once(
    github, repo, site, stand_ins, monkeypatch, seed, pulls
):
    monkeypatch.setattr(prepare, "FIRST_WAIT_S", 0)
    if pulls:
        await github.commit(repo, {"README.md": "Ours"})
    stand_ins.failing_cases["greets"], stand_ins.diagnosis = 1, "spec_ambiguous"
    pace = replace(Pace.quick(), first_retry_s=0.005, longest_retry_s=0.02)
    await site.restart(pace)
    flakes = github.flake(0.3, seed=seed)
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)

    await say(site, issue, "/resume")
    await site.restart(pace)
    await say(site, issue, "It waves.")

    assert flakes.hits > 20
    await assert_all_is_there_once(site, repo, issue, [TAG, "shipped-v2-2"], pulls)


@pytest.mark.extended
async def test_writes_that_took_effect_unheard_or_unrecorded_are_not_doubled(github, repo, site, stand_ins):
    stand_ins.failing_cases["greets"] = 1
    for last in ("comments", "labels", "releases", "check-runs", "/issues", "sub_issues", "receive-pack"):
        github.fail(f"POST .*{last}$", after_effect=True, times=1)
    github.fail("PATCH|DELETE", status=0, after_effect=True, times=3)
    issue = await github.open_issue(repo, "A greeter")
    project = await site.settle(issue)
    await assert_all_is_there_once(site, repo, issue, [TAG], 0)

    await site.stop()
    files.remove(site.engine.data.folder(project.id).root / "mirror" / "posted.json")
    await site.restart()
    await site.settle(issue)

    await assert_all_is_there_once(site, repo, issue, [TAG], 0)


@pytest.mark.extended
async def test_a_write_whose_reply_never_comes_is_not_doubled(github, repo, site):
    await site.restart(pace=replace(Pace.quick(), timeout_s=3))
    hang = github.hang("POST .*/releases", times=1, after_effect=True)
    issue = await github.open_issue(repo, "A greeter")

    await site.settle(issue)

    assert (hang.hits, len(repo.releases), issue.labels) == (1, 1, ["devloop: shipped"])


@pytest.mark.extended
async def test_an_outage_does_not_use_up_the_hours_writes(github, site, stand_ins, held):
    outage, before = github.fail("/api/"), len(github.requests)
    stand_ins.may_code.set()

    await until(lambda: outage.hits > 15)

    assert len([line for line in github.requests[before:] if not line.startswith("GET") and "/api/" in line]) <= 2


@pytest.mark.parametrize("kind", ["primary", "secondary"])
async def test_a_rate_limit_is_waited_out(github, repo, site, stand_ins, held, kind):
    github.rate_limit(kind, 1200)
    stand_ins.may_code.set()
    await site.engine.at_rest()
    await until(lambda: github.limits.refused)

    github.clock.advance(1202)
    await site.settle(held)

    assert (held.labels, len(repo.releases)) == (["devloop: shipped"], 1)
    assert github.limits.refused <= 2  # the pusher and the reconciler may each have had a call on its way


@pytest.mark.extended
async def test_a_missing_permission_is_named_and_holds_up_nothing_else(github, repo, site):
    del github.app_permissions["checks"]
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)
    assert (issue.labels, len(repo.releases), repo.check_runs) == (["devloop: shipped"], 1, [])
    assert "needs write access to Checks" in issue.comments[0].body

    github.app_permissions["checks"] = "write"
    await say(site, issue, "/status")

    assert len(repo.check_runs) == 2
    assert "Checks" not in issue.comments[0].body


@pytest.mark.extended
@pytest.mark.parametrize("upset", ["locked", "issues disabled", "deleted unheard"])
async def test_without_a_thread_to_write_to_the_release_is_still_made(github, repo, site, stand_ins, held, upset):
    if upset == "deleted unheard":
        with github.losing_webhooks():
            await github.delete_issue(held)
    elif upset == "locked":
        github.fail("(POST|PATCH) .*/issues/", status=403)
    else:
        github.fail("/issues", status=410)
    stand_ins.may_code.set()

    await site.settle(held)

    assert (len(repo.releases), len(repo.check_runs)) == (1, 2)
    assert len([line for line in github.requests if line.startswith("POST") and line.endswith("/comments")]) <= 3


async def test_nothing_is_sent_to_an_issue_that_is_known_to_be_deleted(github, repo, site, held):
    github.requests.clear()

    await github.delete_issue(held)
    await site.bot.handed_over()
    await site.engine.at_rest()
    await site.bot.caught_up()

    assert site.projects()[0].blocked_reason == "paused"
    assert [line for line in github.requests if "/issues/" in line] == []


@pytest.mark.extended
async def test_what_a_locked_issue_missed_is_posted_once_it_is_unlocked(github, site, stand_ins, held):
    lock = github.fail("(POST|PATCH) .*/issues/", status=403)
    stand_ins.may_code.set()
    await site.settle(held)
    assert not says_shipped(held)

    lock.end()
    await say(site, held, "/status")

    assert (held.labels, keys(held)) == (["devloop: shipped"], ["status", "notice-1", "notice-2"])


@pytest.mark.extended
async def test_while_the_app_is_uninstalled_the_work_is_kept_and_nobody_waits(github, repo, site, stand_ins, held):
    with github.losing_webhooks():
        await github.uninstall("example")
    stand_ins.may_code.set()
    project, calls = await site.settle(held), stand_ins.calls
    assert (project.status, says_shipped(held)) == ("shipped", False)

    await github.install("example")
    await until(lambda: repo.check_runs)
    await site.settle(held)

    assert (held.labels, len(repo.releases), stand_ins.calls) == (["devloop: shipped"], 1, calls)


async def test_a_deleted_status_comment_comes_back_by_itself(github, repo, site):
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)

    await github.delete_comment(issue, issue.comments[0])
    await site.settle(issue)

    assert keys(issue) == ["notice-1", "status"]


@pytest.mark.extended
async def test_the_thread_follows_a_transfer_and_its_bug_issue_is_closed_where_it_was(github, repo, site, stand_ins):
    stand_ins.failing_cases["greets"], stand_ins.diagnosis = 1, "spec_ambiguous"
    issue = await github.open_issue(repo, "A greeter")
    project = await site.settle(issue)
    moved = await github.transfer(issue, await github.create_repo("ideas"))
    await site.bot.caught_up()
    assert moved.labels == ["devloop: blocked"]

    await github.comment(moved, "/resume")
    await site.bot.handed_over()
    await site.engine.at_rest(project.id)
    await asyncio.wait_for(site.bot.caught_up(), 120)

    assert (moved.labels, keys(moved)) == (["devloop: shipped"], ["status", "notice-1", "notice-2"])
    assert (bug_issues(repo)[0].state, len(repo.releases)) == ("closed", 1)
