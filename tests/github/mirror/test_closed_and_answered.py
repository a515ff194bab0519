"""DevLoop leaves an issue that the PM has answered or declined, or that is closed, and comes back when it is asked."""

import asyncio

import pytest

from devloop import api
from devloop.github.api.link import Link
from devloop.testing.stand_ins import StandIns
from tests.github.mirror.reading import keys, say
from tests.github.site import until


class Talkative(StandIns):
    """The PM gives each of `answers` in turn, and then goes on as usual."""

    def __init__(self):
        super().__init__()
        self.answers, self.tasks = [], []

    async def pm(self, task, context):
        self.tasks.append(task)
        return self.answers.pop(0) if self.answers else await super().pm(task, context)


@pytest.fixture
def stand_ins():
    return Talkative()


def labels(issue):
    return [label for label in issue.labels if label.startswith("devloop:")]


def writes(github):
    return [request for request in github.requests if "/repos/" in request and not request.startswith("GET")]


def words(task):
    return [said.text for said in task.feedback]


@pytest.mark.parametrize(
    ("status", "asks_first", "summons"),
    [("answered", False, "/start"), ("declined", False, "@devloop please do"), ("answered", True, "In Go.\n/start")],
)
async def test_the_pm_speaks_once_and_leaves_until_a_build_is_asked_for(
    github, repo, site, stand_ins, status, asks_first, summons
):
    last_word = api.Answer(reply="Use port 80.") if status == "answered" else api.Decline(reason="Use port 80.")
    stand_ins.answers = [*[api.Question(question="Of what?")] * asks_first, last_word]
    issue = await github.open_issue(repo, "Which port")
    await site.settle(issue)
    earlier = [(await say(site, issue, "Of the shop.")).body] if asks_first else []
    calls, written = stand_ins.calls, len(writes(github))

    await github.comment(issue, "It is 8080.", by="writer")
    await github.edit_issue(issue, body="Solved.")
    await github.comment(issue, "> @devloop?\n\nThanks!")
    await github.comment(issue, "Try this route:\n/stats")
    await github.comment(issue, "A log with a \0 in it")
    await github.close(issue)
    await site.settle(issue)
    await github.reopen(issue)

    assert (await site.settle(issue)).status == status
    assert (stand_ins.calls, writes(github)[written:], labels(issue)) == (calls, [], [])
    [reply] = [comment.body for comment in issue.app_comments if "Use port 80" in comment.body]
    assert "`/start`" in reply

    await say(site, issue, "/abandon")

    assert (await site.settle(issue)).status == status
    assert (await github.branches(repo), await github.tags(repo)) == ({}, {})

    await say(site, issue, summons)

    said = [*earlier, "It is 8080.", "Which port\n\nSolved.", "> @devloop?\n\nThanks!"]
    assert [text.lstrip("# ") for text in words(stand_ins.tasks[-1])[: len(said)]] == said
    assert (stand_ins.tasks[-1].earlier_answer, stand_ins.tasks[-1].must_build) == ("Use port 80.", "/start" in summons)
    assert labels(issue) == ["devloop: shipped"]


async def test_an_answered_issue_does_not_keep_an_empty_repository_from_the_next(github, repo, site, stand_ins):
    stand_ins.answers = [api.Answer(reply="Yes.")]
    await site.settle(await github.open_issue(repo, "Is this on"))

    issue = await github.open_issue(repo, "A greeter")

    assert (await site.settle(issue)).mode == "linked-new"
    assert labels(issue) == ["devloop: shipped"]


@pytest.mark.parametrize(
    ("stage", "closer"),
    [("question", ""), ("unit_blocked", "reader"), ("building", ""), ("shipped", ""), ("question", "stale[bot]")],
)
async def test_a_closed_issue_has_no_label_needs_nobody_and_costs_nothing(github, repo, site, stand_ins, stage, closer):
    stand_ins.stack.failing_tests = set(stand_ins.tests) if stage == "unit_blocked" else set()
    if stage == "building":
        stand_ins.may_code = asyncio.Event()
    issue = await github.open_issue(repo, "A greeter?" if stage == "question" else "A greeter")
    await (until(lambda: stand_ins.calls >= 4) if stage == "building" else site.settle(issue))

    await github.close(issue, by=closer)
    await site.settle(issue)
    calls, comments = stand_ins.calls, keys(issue)
    await say(site, issue, "We took another.")
    await github.edit_issue(issue, body="Not needed.")

    project = await site.settle(issue)
    assert (project.status, project.blocked_reason) in [("shipped", None), ("blocked", "paused")]
    assert (labels(issue), stand_ins.calls, keys(issue)) == ([], calls, comments)

    stand_ins.stack.failing_tests, asked = set(), len(stand_ins.tasks)
    stand_ins.answers = [] if stage == "question" else [api.NoChange()]
    stand_ins.may_code.set()
    await github.reopen(issue)

    assert (await site.settle(issue)).status == "shipped"
    assert words(stand_ins.tasks[asked])[0] == "We took another."
    assert labels(issue) == ["devloop: shipped"]


async def test_reopening_brings_back_the_stop_without_a_word(github, repo, site, stand_ins):
    issue = await github.open_issue(repo, "A greeter?")
    await site.settle(issue)
    before = keys(issue), issue.app_comments[0].body

    await github.close(issue)
    await site.settle(issue)
    assert labels(issue) == []
    await github.reopen(issue)

    assert (await site.settle(issue)).blocked_reason == "question"
    assert (labels(issue), (keys(issue), issue.app_comments[0].body)) == (["devloop: blocked"], before)


async def test_a_mention_on_a_closed_issue_is_heard_even_if_the_closing_was_not(github, repo, site, stand_ins):
    issue = await github.open_issue(repo, "A greeter?")
    await site.settle(issue)
    with github.losing_webhooks():
        await github.close(issue)
    await say(site, issue, "Never mind.")
    assert (stand_ins.calls, labels(issue)) == (1, [])
    stand_ins.answers = [api.Question(question="And in which language?")]

    await say(site, issue, "@devloop the friendly one")

    assert words(stand_ins.tasks[-1]) == ["Never mind.", "@devloop the friendly one"]
    assert "And in which language" in issue.app_comments[-1].body
    assert "Any comment" not in issue.app_comments[-1].body
    assert ((await site.settle(issue)).blocked_reason, labels(issue)) == ("paused", [])


@pytest.mark.parametrize("is_closed", [True, False])
async def test_a_closing_that_an_earlier_release_did_not_record_is_caught_up_on_once(
    github, repo, site, stand_ins, is_closed
):
    stand_ins.answers = [api.Question(question="Which word?")]
    issue = await github.open_issue(repo, "A greeter")
    project = await site.settle(issue)
    await site.stop()
    Link.current(project).but(closings_known=False).save(project)
    github.fail("/hook/deliveries")
    if is_closed:
        with github.losing_webhooks():
            await github.close(issue)

    await site.restart()
    await site.bot.caught_up()
    project = await site.settle(issue)

    assert (labels(issue), project.blocked_reason == "paused") == ([] if is_closed else ["devloop: blocked"], is_closed)
    assert Link.current(project).closings_known
