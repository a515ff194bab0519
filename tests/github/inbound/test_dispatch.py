import asyncio
import json

import pytest

from devloop.github.api.link import Link
from devloop.testing.github.world import BOT
from tests.github.site import until

pytestmark = pytest.mark.usefixtures("held_build")


async def test_a_writers_issue_starts_a_project_of_the_account(github, site):
    repo = await github.create_repo("secret", private=True, collaborators={"writer": "write"})

    issue = await github.open_issue(repo, "在庫管理 API 📦", None, by="writer")

    assert await site.heard(issue) == [("requirement", "在庫管理 API 📦")]
    [project] = site.projects()
    assert (project.name, project.owner, project.mode) == ("在庫管理 API 📦", "writer", "linked-new")
    assert project.company_id == str(github.webhooks.deliveries[0].payload["repository"]["owner"]["id"])
    assert project.origin.private


@pytest.mark.parametrize("author", ["stranger", "reader"])
async def test_anyone_elses_issue_waits_for_a_writers_start(github, repo, site, author):
    issue = await github.open_issue(repo, "A counter", "First draft", by=author)
    await github.comment(issue, "/start", by=author)
    await github.comment(issue, "Can you say more? Not `/start` yet.", by="writer")
    await github.edit_issue(issue, body="Second draft", by=author)
    await site.bot.handed_over()
    assert site.projects() == []
    assert ["/start" in comment.body for comment in issue.app_comments] == [True]

    start = await github.comment(issue, "/start\r\nUse port 9000.", by="writer")

    assert await site.heard(issue) == [("requirement", "A counter\n\nSecond draft"), ("comment", start.body)]
    await until(lambda: start.reactions == ["eyes"])
    project_id = await site.project_id(issue)
    await until(lambda: site.engine.snapshot(project_id).progress.messages_read == 2)
    feedback = [each.text for each in site.engine.snapshot(project_id).progress.feedback]
    assert feedback == ["Can you say more? Not `/start` yet.", "Use port 9000."]
    assert not [notice for notice in site.engine.folder(project_id).notices() if "already" in notice.headline]


async def test_a_misspelt_start_gets_a_suggestion(github, repo, site):
    issue = await github.open_issue(repo, "A counter", by="stranger")

    await github.comment(issue, "/strat")

    await site.bot.handed_over()
    assert "Did you mean /start?" in issue.app_comments[-1].body
    assert site.projects() == []


async def test_a_strangers_words_never_reach_the_engine(github, repo, site):
    issue = await github.open_issue(repo, "A counter", "As reviewed", by="stranger")
    await github.comment(issue, "/start")

    await github.comment(issue, "/abandon", by="stranger")
    await github.edit_issue(issue, body="Slipped in", by="stranger")
    await github.edit_issue(issue, title="A better title")

    assert await site.heard(issue) == [
        ("requirement", "A counter\n\nAs reviewed"),
        ("edit", "A better title\n\nAs reviewed"),
    ]


async def test_a_writers_comments_and_edits_arrive_once_each(github, repo, site):
    issue = await github.open_issue(repo, "A counter", "One")
    await github.comment(issue, "Add paging.", by="writer")
    await github.edit_issue(issue, body="Two\r\nlines")
    await github.edit_issue(issue, body="Two\r\nlines<!-- unseen -->")

    for delivery in [delivery for delivery in github.webhooks.deliveries if delivery.payload["action"] == "created"]:
        delivery.id += "-again"
    for delivery in list(github.webhooks.deliveries):
        await github.redeliver(delivery)

    assert await site.heard(issue) == [
        ("requirement", "A counter\n\nOne"),
        ("comment", "Add paging."),
        ("edit", "A counter\n\nTwo\nlines"),
    ]


async def test_a_comment_that_comes_before_its_issue_is_held_even_over_a_restart(github, repo, site):
    with github.losing_webhooks():
        issue = await github.open_issue(repo, "A counter")
    await github.comment(issue, "Add paging.")
    await site.bot.handed_over()
    await site.restart()
    assert site.projects() == []

    await github.redeliver(github.webhooks.deliveries[0])

    assert await site.heard(issue) == [("requirement", "A counter"), ("comment", "Add paging.")]


async def test_an_edit_that_arrives_after_a_later_one_is_dropped(github, repo, site):
    issue = await github.open_issue(repo, "A counter")
    with github.losing_webhooks():
        await github.edit_issue(issue, body="Older")
    late = next(d for d in github.webhooks.deliveries if d.payload["issue"]["body"] == "Older")
    github.clock.advance(5)
    await github.edit_issue(issue, body="Newer")

    await github.redeliver(late)

    assert await site.heard(issue) == [("requirement", "A counter"), ("edit", "A counter\n\nNewer")]


async def test_while_a_permission_check_fails_that_issue_waits_in_order_and_others_go_on(github, repo, site):
    fault = github.fail("/collaborators/writer/")
    issue = await github.open_issue(repo, "A counter")
    await github.comment(issue, "First", by="writer")
    await github.comment(issue, "Second")
    await github.open_issue(repo, "Another")
    await until(lambda: fault.hits >= 2 and len(site.projects()) == 2)
    await site.restart()

    fault.end()

    assert await site.heard(issue) == [("requirement", "A counter"), ("comment", "First"), ("comment", "Second")]


async def test_bots_and_pull_requests_start_nothing(github, repo, site):
    repo.collaborators["other[bot]"] = "write"

    await github.open_issue(repo, "Update a package", by="other[bot]")
    await github.comment(await github.open_issue(repo, "A change", pull_request=True), "/start")

    await site.bot.handed_over()
    assert site.projects() == []
    assert github.requests == []


@pytest.mark.parametrize(("accounts", "served"), [((), "example"), (["Other"], "other")])
async def test_only_the_listed_accounts_are_served_by_default_the_apps_owner(github, site, accounts, served):
    await site.restart(accounts=accounts)

    for owner in ("example", "other"):
        await github.open_issue(await github.create_repo("shop", owner=owner), "A counter")

    await site.bot.handed_over()
    assert [project.owner for project in site.projects()] == [served]


async def test_a_refused_request_gets_one_comment_and_can_be_started_once_mended(github, repo, site):
    github.fail("POST .*/comments", after_effect=True, times=1)
    issue = await github.open_issue(repo, "A counter", "repo: shop")
    await site.bot.handed_over()
    assert ["did not start" in comment.body for comment in issue.comments] == [True]

    await github.edit_issue(issue, body="Short")
    await github.comment(issue, "/start")

    assert await site.heard(issue) == [("requirement", "A counter\n\nShort")]


async def test_nothing_is_spent_on_a_repository_that_the_app_cannot_read(github, repo, site):
    del github.app_permissions["contents"]

    issue = await github.open_issue(repo, "A counter")

    await site.bot.handed_over()
    assert "Contents" in issue.comments[0].body
    assert site.projects() == []


async def test_two_issues_in_the_same_moment_get_a_project_each(github, repo, site):
    with github.losing_webhooks():
        await github.open_issue(repo, "One")
        await github.open_issue(repo, "Two")
    bodies = [(delivery, json.dumps(delivery.payload).encode()) for delivery in github.webhooks.deliveries]

    await asyncio.gather(*(site.bot.receive(github.webhooks.headers(d, body), body) for d, body in bodies))

    await site.bot.handed_over()
    assert sorted(Link.of(project).slug for project in site.projects()) == ["issue-1", "issue-2"]


async def test_the_apps_own_writes_and_another_bots_answers_come_to_nothing(github, repo, site, model):
    repo.collaborators["parrot[bot]"] = "write"
    issue = await github.open_issue(repo, "A counter")
    await until(lambda: issue.app_comments and issue.labels and model.requests)

    await github.comment(issue, "Thanks for your comment!\n/abandon", by="parrot[bot]")
    await github.edit_issue(issue, body="Tidied", by="parrot[bot]")

    assert await site.heard(issue) == [("requirement", "A counter")]
    assert BOT in {delivery.payload["sender"]["login"] for delivery in github.webhooks.deliveries}
    assert (len(site.projects()), len(model.requests)) == (1, 1)


async def test_a_form_gives_the_same_project_as_plain_text(github, repo, site):
    target = await github.create_repo("counter")
    form = (
        "<!-- Say what you need. -->\r\n### What to build\r\n\r\nIt counts.\r\n\r\n"
        "### Repository\r\n\r\nexample/counter\r\n\r\n### Project\r\n\r\n_No response_"
    )
    plain = "### What to build\n\nIt counts.\n\nrepo: example/counter"

    for body in (form, plain):
        issue = await github.open_issue(repo, "A counter", body)

        assert await site.heard(issue) == [("requirement", "A counter\n\n### What to build\n\nIt counts.")]
        assert Link.of(await site.project(issue)).target.repo_id == target.id


async def test_a_screenshot_stops_nothing_and_the_status_says_that_it_was_not_read(github, repo, site, model):
    image = '<img width="90" alt="Image" src="https://github.com/user-attachments/assets/0a1b" />'

    issue = await github.open_issue(repo, "A counter", f"Like this:\n\n{image}")

    await until(lambda: issue.app_comments and model.requests)
    assert "not read" in issue.app_comments[0].body


async def test_closing_pauses_and_reopening_resumes_for_a_writer_or_the_author(github, repo, site):
    issue = await github.open_issue(repo, "A counter", by="stranger")
    await github.comment(issue, "/start")

    for closer, opener in [("stranger", "writer"), ("writer", "stranger")]:
        await github.close(issue, by=closer)
        await until(lambda: [project.blocked_reason for project in site.projects()] == ["paused"])
        await github.reopen(issue, by=opener)
        await until(lambda: site.projects()[0].at_work)
    await github.close(issue, by="reader")

    steering = [message.kind for message in await site.messages(issue) if message.addressed]
    assert steering == ["requirement", *["closed", "reopened"] * 2]


async def test_a_closing_that_arrives_after_the_reopening_pauses_nothing(github, repo, site):
    issue = await github.open_issue(repo, "A counter")
    with github.losing_webhooks():
        await github.close(issue)
    await github.reopen(issue)

    await github.redeliver(next(d for d in github.webhooks.deliveries if d.payload["action"] == "closed"))

    assert "closed" not in [kind for kind, _ in await site.heard(issue)]
