"""What an issue should show, and the writes that would make it so. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from devloop.github.link import Link
from devloop.github.markdown import marked
from devloop.github.message_ids import comment_id
from devloop.github.notice_comment import notice_comment, render
from devloop.github.own_notices import push_refused
from devloop.github.posted import Posted
from devloop.github.standing import Situation, Standing
from devloop.github.status_comment import status_comment
from devloop.records.base import digest
from devloop.records.messages import Message, Notice


@dataclass(frozen=True)
class AddComment:
    key: str
    body: str


@dataclass(frozen=True)
class ShowStatus:
    key: str
    body: str
    only_progress: bool  # so it can wait, and be overtaken


@dataclass(frozen=True)
class SetLabel:
    standing: Standing


@dataclass(frozen=True)
class AddEyes:
    comment_id: int | None  # None is the issue


Write = AddComment | ShowStatus | SetLabel | AddEyes


def plan(
    situation: Situation, link: Link, notices: Sequence[Notice], messages: Sequence[Message], posted: Posted
) -> list[Write]:
    """The status comes first, so that it heads the thread and is never older than a comment below it."""
    comments = _comments(situation, notices, posted)
    relabel = [SetLabel(situation.standing)] if situation.standing.label != posted.label else []
    key = f"{situation.snapshot.project.id}:status"
    body = marked(key, status_comment(situation))
    status = [ShowStatus(key, body, not comments and not relabel)] if digest(body) != posted.status else []
    eyes = [AddEyes(accepted) for accepted in _accepted(link, messages) if accepted not in posted.eyes]
    return [*status, *comments, *relabel, *eyes]


def _comments(situation: Situation, notices: Sequence[Notice], posted: Posted) -> list[AddComment]:
    project_id, pushed = situation.snapshot.project.id, situation.pushed
    keyed = {f"{project_id}:notice-{notice.id}": notice for notice in notices}
    bodies = {key: notice_comment(notice, situation) for key, notice in keyed.items() if key not in posted.comments}
    if pushed.refusal and (key := f"{project_id}:refusal-{pushed.refusals}") not in posted.comments:
        bodies[key] = render(push_refused(pushed.refusal, pushed), project_id)
    return [AddComment(key, marked(key, body)) for key, body in bodies.items() if body]


def _accepted(link: Link, messages: Sequence[Message]) -> list[int | None]:
    comments = [link.start_comment_id, *(comment_id(message.id) for message in messages)]
    return list(dict.fromkeys([None, *comments]))
