"""Answers a delivery on its own thread, for the cases that the engine never hears of."""

import structlog

from devloop.github.client import Client
from devloop.github.errors import Refused
from devloop.github.issue_api import IssueApi
from devloop.github.link import Link
from devloop.github.markdown import marked
from devloop.github.notice_comment import render
from devloop.github.payloads import IssueEvent
from devloop.github.thread import comment_once
from devloop.records.base import digest
from devloop.records.messages import Notice

log = structlog.get_logger()


async def reply(client: Client, event: IssueEvent, notice: Notice) -> None:
    """Each comment gets its answer. Otherwise a thread is told the same thing only once."""
    post = event.comment or event.review
    key = f"reply-{post.id if post else digest(notice.to_line())}"
    try:
        await comment_once(IssueApi(client, Link.to(event)), key, marked(key, render(notice)))
    except Refused as refusal:  # such as on a locked or deleted issue
        log.warning("github.reply_refused", issue=event.issue.id, cause=str(refusal))
