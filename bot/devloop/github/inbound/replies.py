"""Answers a delivery on its own thread, in the cases that the engine never hears of."""

import structlog

from devloop.github.api.client import Client
from devloop.github.api.endpoints import IssueApi
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link
from devloop.github.api.markdown import marked
from devloop.github.api.payloads import IssueEvent, Repo
from devloop.github.mirror.thread import comment_once
from devloop.github.text.notice_comment import render
from devloop.records.base import digest
from devloop.records.messages import Notice, Suggestion

log = structlog.get_logger()


async def reply(client: Client, event: IssueEvent, notice: Notice) -> None:
    """Post a notice on the event's thread. Each comment gets its answer; otherwise a thing is said only once."""
    post = event.comment or event.review
    key = f"reply-{post.id if post else digest(notice.to_line())}"
    try:
        await comment_once(IssueApi(client, Link.to(event)), key, marked(key, render(notice)))
    except Refused as refusal:  # such as on a locked or deleted issue
        log.warning("github.reply_refused", issue=event.issue.id, cause=str(refusal))


def awaiting_start() -> Notice:
    return Notice(
        kind="info",
        headline="Waiting for a maintainer",
        lines=["DevLoop builds an issue only when someone with write access to this repository asks it to."],
        suggestions=[Suggestion(type="/start", effect="with write access: build this issue as it then stands")],
    )


def start_misspelt() -> Notice:
    suggestion = Suggestion(type="/start", effect="on a line of its own: build this issue as it then stands")
    return Notice(kind="reply", headline="DevLoop did not start. Did you mean /start?", suggestions=[suggestion])


def not_started(cause: str) -> Notice:
    return Notice(
        kind="reply",
        headline="DevLoop did not start",
        lines=[cause],
        suggestions=[Suggestion(type="/start", effect="try again, once that is put right")],
    )


def not_taken(cause: str) -> Notice:
    return Notice(kind="reply", headline="DevLoop could not take that", lines=[cause])


def passed_on(number: int) -> Notice:
    return Notice(
        kind="reply",
        headline=f"Passed on as feedback to the project of issue {number}",
        lines=["Its progress is shown there. A comment here reaches it too."],
    )


def target_stays(target: str) -> Notice:
    return Notice(
        kind="reply",
        headline=f"This project stays in {target}",
        lines=["A project's repository is chosen at its start. To build in another, open a new issue that names it."],
    )


def thread_unknown() -> Notice:
    return not_taken("DevLoop has no record of the project that this belongs to. Say it on the project's own issue.")


def partly_public(home: Repo, target: Repo) -> str:
    name = f"{target.owner.login}/{target.name}"
    risk = (
        f"This issue is private, but {name} is public: what is written here would be pushed there, for all to read."
        if home.private
        else f"This issue is public, but {name} is private: plans and logs shown here could quote its files."
    )
    return f'{risk} To accept that, have this line in the issue: "repo: {name} (public)".'
