"""What GitHub should show, and the writes that would make it so. No I/O."""

from collections.abc import Callable, Sequence
from typing import get_args

from devloop.github import message_ids
from devloop.github.bug_plan import bug_writes
from devloop.github.markdown import marked
from devloop.github.notice_comment import notice_comment, render
from devloop.github.posted import NO_LABEL
from devloop.github.push_notices import push_refused
from devloop.github.situation import Situation
from devloop.github.standing import Standing
from devloop.github.status_comment import status_comment
from devloop.github.writes import AddCheck, AddComment, AddEyes, AddRelease, Loop, SetLabel, ShowStatus, Urgency, Write
from devloop.records.base import digest
from devloop.records.messages import Notice

_LABEL = "label"
_PASSING = ["", *(standing.label for standing in Standing if standing.passes)]


def status_key(situation: Situation) -> str:
    return f"{situation.snapshot.project.id}:status"


def release_writes(situation: Situation) -> list[Write]:
    tags = [tag for tag in situation.shipments if situation.arrived(tag) and tag not in situation.posted.releases]
    return [AddRelease(f"release-{tag}", tag) for tag in tags if tag not in situation.pushed.untagged]


def check_writes(situation: Situation) -> list[Write]:
    tags = [tag for tag in situation.shipments if situation.arrived(tag) and tag in situation.pushed.commits]
    checks = [AddCheck(f"{loop}-{tag}", tag, loop) for tag in tags for loop in get_args(Loop)]
    return [check for check in checks if check.key not in situation.posted.checks]


def thread_writes(situation: Situation) -> list[Write]:
    """The status comes first, so that it heads the thread and is never older than a comment below it."""
    if situation.link.issue_gone:
        return []
    comments = _comments(situation)
    has_news = any(comment.key not in situation.posted.refused for comment in comments)
    return [*_status(situation, has_news=has_news), *comments, *_label(situation), *_eyes(situation)]


# Each is planned once the one before it is done, so that the thread can link to a release.
STAGES: Sequence[Callable[[Situation], Sequence[Write]]] = (release_writes, thread_writes, bug_writes, check_writes)


def _status(situation: Situation, *, has_news: bool) -> list[ShowStatus]:
    key, posted, standing = status_key(situation), situation.posted, situation.standing
    body = marked(key, status_comment(situation))
    if digest(body) == posted.status and key not in posted.unsure:
        return []
    urgency = Urgency.PROGRESS if standing.label == posted.heading else _urgency_of_move(posted.heading, standing)
    return [ShowStatus(key, body, standing, Urgency.RESULT if has_news or not posted.status else urgency)]


def _label(situation: Situation) -> list[SetLabel]:
    posted, standing = situation.posted, situation.standing if situation.snapshot.listening else None
    if (standing.label if standing else NO_LABEL) == posted.label and _LABEL not in posted.unsure:
        return []
    return [SetLabel(_LABEL, standing, _urgency_of_move(posted.label, standing) if standing else Urgency.RESULT)]


def _urgency_of_move(shown: str, standing: Standing) -> Urgency:
    return Urgency.COURTESY if standing.passes and shown in _PASSING else Urgency.RESULT


def _comments(situation: Situation) -> list[AddComment]:
    project_id, pushed, posted = situation.snapshot.project.id, situation.pushed, situation.posted
    comments = []
    for notice in situation.notices:
        key = f"{project_id}:notice-{notice.id}"
        if key not in posted.comments and (body := notice_comment(_as_heard(notice, situation), situation)):
            comments.append(AddComment(key, marked(key, body), _place(notice)))
    if pushed.refusal and (key := f"{project_id}:refusal-{pushed.refusals}") not in posted.comments:
        comments.append(AddComment(key, marked(key, render(push_refused(pushed.refusal, pushed), project_id))))
    return comments


def _as_heard(notice: Notice, situation: Situation) -> Notice:
    """Suggests a mention in place of "any comment", where a plain comment would be set aside."""
    if situation.snapshot.listening:
        return notice
    return notice.but(suggestions=[each.but(type=each.type or "@devloop TEXT") for each in notice.suggestions])


def _place(notice: Notice) -> message_ids.Place | None:
    """A reply goes to where it was asked for."""
    return message_ids.place(notice.reply_to) if notice.kind == "reply" and notice.reply_to else None


def _eyes(situation: Situation) -> list[AddEyes]:
    snapshot = situation.snapshot
    read = situation.messages[: snapshot.progress.messages_read]  # a closing may be among the others
    heard = [each for each in read if each.addressed or snapshot.listening]
    said = [(message_ids.comment_id(each.id), message_ids.place(each.id)) for each in heard]
    accepted = dict.fromkeys([(None, None), (situation.link.start_comment_id, None), *said])
    eyes = [AddEyes(message_ids.of("eyes", comment or "issue", place), comment, place) for comment, place in accepted]
    return [write for write in eyes if write.key not in situation.posted.eyes]
