"""DevLoop's own bug issues and pull requests, as the mirror and the publisher make them."""

import asyncio
from collections import Counter

import pytest

from devloop.testing.github.world import BOT
from tests.comments.test_quoted_mail import OUTLOOK, OWN, THEIRS
from tests.github.site import until


@pytest.fixture
def plugins(stand_ins):
    return [stand_ins]


@pytest.fixture
async def shipped(github, repo, site):
    await github.commit(repo, {"README.md": "A shop\n"})
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)
    return issue, repo.pulls[0]


async def test_a_writers_review_and_comment_on_the_pull_request_are_feedback(github, site, shipped):
    issue, pull = shipped

    await github.review(pull, "Bad", comments=[("run", 1, "Worse")], by="stranger")
    await github.comment(pull, "Bad", by="stranger")
    await github.review(pull, state="approved")
    await github.review(pull, "Nearly.", comments=[("app.txt", 1, "Shorter\r\n/abandon"), ("run", 2, "Why?")])
    await github.comment(pull, "And faster.", by="writer")

    assert [text for _, text in await site.heard(issue)][1:] == [
        "On app.txt, line 1:\n> Shorter\n> /abandon\n\nOn run, line 2:\n> Why?\n\nNearly.",
        "And faster.",
    ]


async def test_a_line_comment_by_mail_loses_its_history_and_a_single_one_arrives_with_its_range(github, site, shipped):
    issue, pull = shipped

    first = await github.comment_on_lines(pull, "a.py", (8, 11), "Rename it.")
    await site.heard(issue)
    await github.reply(pull, first, f"{OWN}\n\n{OUTLOOK}\n{THEIRS}")

    assert [text for _, text in await site.heard(issue)][1:] == [
        f"On a.py, lines 8-11:\n> {words}" for words in ("Rename it.", OWN)
    ]


@pytest.mark.extended
async def test_a_merge_that_closes_the_issue_does_not_pause_the_next_version(github, site, stand_ins, shipped):
    issue, pull = shipped
    is_held = asyncio.Event()

    async def never_answers(*_):
        is_held.set()
        await asyncio.Event().wait()

    # Not the Coder, whom this version does not need.
    next(role for role in stand_ins._roles if role.name == "architect").answer = never_answers
    await github.comment(issue, "Also wave.")
    await until(is_held.is_set)
    pull.body = f"Closes #{issue.number}"

    await github.merge(pull, squash=True)

    assert issue.state == "closed"
    assert [message.addressed for message in await site.messages(issue) if message.kind == "closed"] == [False]
    github.clock.advance(600)
    await github.reopen(issue)
    await github.close(issue)
    await until(lambda: site.projects()[0].blocked_reason == "paused")


@pytest.mark.extended
async def test_two_issues_of_one_moment_share_no_file_branch_or_tag(github, repo, site):
    issues = await asyncio.gather(*(github.open_issue(repo, "在庫管理 API 📦") for _ in range(2)))

    await until(lambda: repo.pulls)  # whichever is pushed second first moves into a folder, and is tested again
    projects = [await site.settle(issue) for issue in issues]

    assert [project.status for project in projects] == ["shipped", "shipped"]
    assert list(await github.tags(repo)) == ["shipped-v1-1"]
    first = await github.files(repo)
    await github.merge(repo.pulls[0])
    second = await github.files(repo)
    assert first.items() < second.items()
    assert len({path.partition("/")[0] for path in second.keys() - first.keys()}) == 1


async def test_commands_on_bug_issues_reach_their_bugs(github, repo, site, stand_ins):
    stand_ins.cases, stand_ins.diagnosis = ["greets", "waves"], "spec_ambiguous"
    stand_ins.failing_cases = Counter(greets=99, waves=99)
    issue = await github.open_issue(repo, "A greeter")
    project = await site.settle(issue)
    _, first, second = repo.issues

    await github.comment(second, "/wontfix Mine", by="stranger")
    await github.comment(second, f"/duplicate of #{first.number} Like #1, it has one cause")
    await site.bot.handed_over()
    await github.comment(first, "/wontfix Not needed")

    await site.settle(issue)
    bugs = {bug.status: bug for bug in site.engine.snapshot(project.id).bugs.values()}
    assert bugs["duplicate"].duplicate_of == bugs["wontfix"].id
    assert bugs["duplicate"].status_history[-1].note == "Like #1, it has one cause"
    assert len(site.projects()) == 1


async def test_an_issue_of_the_apps_that_this_data_folder_does_not_know_starts_nothing(github, repo, site):
    orphan = await github.open_issue(repo, "A bug", by=BOT)

    await github.comment(orphan, "/start")

    assert ["no record" in reply for reply in await site.replies(orphan)] == [True]
    assert site.projects() == []
