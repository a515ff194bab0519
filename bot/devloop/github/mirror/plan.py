"""Decides what GitHub should show of a project and its bugs, and which writes would make it so. It does no I/O."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import get_args

from devloop.github.api.markdown import marked
from devloop.github.state import message_ids
from devloop.github.state.mirror_state import MirrorState, StateLabel
from devloop.github.state.posted import NO_LABEL, BugIssue, BugState
from devloop.github.state.writes import (
    AddCheck,
    AddComment,
    AddEyes,
    AddRelease,
    AddScreenshots,
    Loop,
    SetLabel,
    ShowBug,
    ShowStatus,
    Urgency,
    Write,
)
from devloop.github.text.bug_text import bug_body, bug_title, fixed_in
from devloop.github.text.notice_comment import notice_comment, render
from devloop.github.text.refused_push import push_refused
from devloop.github.text.status_comment import status_comment
from devloop.records.base import digest
from devloop.records.messages import Notice
from devloop.records.state.bugs import Bug

_MOST_PER_RUN = 5  # a release that doesn't start fails every case, for one cause
_LABEL = "label"
_PASSING = ["", *(label.text for label in StateLabel if label.passes)]


def release_writes(mirror: MirrorState) -> list[Write]:
    tags = [tag for tag in mirror.shipments if mirror.arrived(tag) and tag not in mirror.posted.releases]
    return [AddRelease(f"release-{tag}", tag) for tag in tags if tag in mirror.branch.tagged]


def thread_writes(mirror: MirrorState) -> list[Write]:
    """Plan the issue's writes. The status comes first, so that it is never older than a comment below it."""
    if mirror.link.issue_gone:
        return []
    comments = _comments(mirror)
    has_news = any(comment.key not in mirror.posted.refused for comment in comments)
    return [*_status(mirror, has_news=has_news), *comments, *_label(mirror), *_eyes(mirror)]


def bug_writes(mirror: MirrorState) -> list[ShowBug]:
    posted, wanted = mirror.posted, {bug.id for bug in _bugs_to_show(mirror)}
    writes = [_show_bug(bug, mirror) for bug in mirror.snapshot.bugs.values() if bug.id in {*wanted, *posted.bugs}]
    return [w for w in writes if _bug_differs(w, posted.bugs.get(w.bug_id), unsure=w.key in posted.unsure)]


def check_writes(mirror: MirrorState) -> list[Write]:
    tags = [tag for tag in mirror.shipments if mirror.arrived(tag) and tag in mirror.branch.commits]
    # A change is judged as a whole.
    loops: Sequence[Loop] = get_args(Loop) if mirror.snapshot.project.is_new else ["L2"]
    checks = [AddCheck(f"{loop}-{tag}", tag, loop) for tag in tags for loop in loops]
    return [check for check in checks if check.key not in mirror.posted.checks]


def screenshot_writes(mirror: MirrorState) -> list[Write]:
    tags = [tag for tag, shipment in mirror.shipments.items() if shipment.screenshots and tag in mirror.posted.releases]
    return [AddScreenshots(f"screenshots-{tag}", tag) for tag in tags if tag not in mirror.posted.screenshots]


def status_key(mirror: MirrorState) -> str:
    return f"{mirror.snapshot.project.id}:status"


# Each is planned once the one before it is done, so that the thread can link to a release.
STAGES: Sequence[Callable[[MirrorState], Sequence[Write]]] = (
    release_writes,
    thread_writes,
    bug_writes,
    check_writes,
    screenshot_writes,
)


def _show_bug(bug: Bug, mirror: MirrorState) -> ShowBug:
    key, state = f"{mirror.snapshot.project.id}:{bug.id}", _bug_state(bug, mirror)
    return ShowBug(key, bug.id, bug_title(bug), marked(key, bug_body(bug, state, mirror)), state)


def _bug_differs(write: ShowBug, issue: BugIssue | None, *, unsure: bool) -> bool:
    if issue is None:
        return True
    return not issue.gone and (
        unsure or not issue.attached or (issue.body, issue.state) != (digest(write.body), write.state)
    )


def _bug_state(bug: Bug, mirror: MirrorState) -> BugState:
    """Give the state of a bug's issue. It stays open until the fix is verified and has been pushed."""
    if bug.status == "duplicate":
        return "duplicate"
    if bug.status == "verified":
        return "completed" if mirror.arrived(fixed_in(bug, mirror)) else "open"
    return "not_planned" if bug.status == "wontfix" or mirror.snapshot.project.status == "abandoned" else "open"


def _bugs_to_show(mirror: MirrorState) -> list[Bug]:
    bugs = list(mirror.snapshot.bugs.values())
    if mirror.link.issue_gone or mirror.link.bug_issues == "none":
        return []
    if mirror.link.bug_issues == "all":
        return bugs
    reports = [bug for bug in bugs if bug.source == "human"]
    return [*reports, *_first_of_each_run(bugs), *_one_for_each_blocked_unit(mirror)]


def _first_of_each_run(bugs: list[Bug]) -> list[Bug]:
    by_run: dict[str | None, list[Bug]] = defaultdict(list)
    for bug in bugs:
        if bug.source == "integration_test":
            by_run[bug.run_id].append(bug)
    return [bug for found in by_run.values() for bug in found[:_MOST_PER_RUN]]


def _one_for_each_blocked_unit(mirror: MirrorState) -> list[Bug]:
    """Choose one bug for each blocked unit. Its issue lists the other tests that fail."""
    chosen = []
    for unit_id in mirror.last_failures:
        failing = mirror.still_failing(unit_id)
        if not any(bug.id in mirror.posted.bugs for bug in failing):
            chosen += failing[:1]
    return chosen


def _status(mirror: MirrorState, *, has_news: bool) -> list[ShowStatus]:
    key, posted, label = status_key(mirror), mirror.posted, mirror.label
    body = marked(key, status_comment(mirror))
    if digest(body) == posted.status and key not in posted.unsure:
        return []
    if has_news or not posted.status or mirror.snapshot.outages:
        urgency = Urgency.RESULT
    else:
        urgency = Urgency.PROGRESS if label.text == posted.heading else _urgency_of_move(posted.heading, label)
    return [ShowStatus(key, body, label, urgency)]


def _label(mirror: MirrorState) -> list[SetLabel]:
    posted, label = mirror.posted, mirror.label if mirror.snapshot.listening else None
    if (label.text if label else NO_LABEL) == posted.label and _LABEL not in posted.unsure:
        return []
    return [SetLabel(_LABEL, label, _urgency_of_move(posted.label, label) if label else Urgency.RESULT)]


def _urgency_of_move(shown: str, label: StateLabel) -> Urgency:
    return Urgency.COURTESY if label.passes and shown in _PASSING else Urgency.RESULT


def _comments(mirror: MirrorState) -> list[AddComment]:
    project_id, pushed, posted = mirror.snapshot.project.id, mirror.pushed, mirror.posted
    comments = []
    for notice in mirror.notices:
        key = f"{project_id}:notice-{notice.id}"
        if key not in posted.comments and (body := notice_comment(_as_heard(notice, mirror), mirror)):
            asked_in = notice.reply_to or ""  # a reply goes to the thread where it was asked for
            place, thread_id = message_ids.place(asked_in), message_ids.thread_id(asked_in)
            comments.append(AddComment(key, marked(key, body), place, thread_id))
    if pushed.refusal and (key := f"{project_id}:refusal-{pushed.refusals}") not in posted.comments:
        comments.append(AddComment(key, marked(key, render(push_refused(pushed.refusal, mirror.branch), project_id))))
    return comments


def _as_heard(notice: Notice, mirror: MirrorState) -> Notice:
    """Suggests a mention in place of "any comment", where a plain comment would be set aside."""
    if mirror.snapshot.listening:
        return notice
    return notice.but(suggestions=[each.but(type=each.type or "@devloop TEXT") for each in notice.suggestions])


def _eyes(mirror: MirrorState) -> list[AddEyes]:
    snapshot = mirror.snapshot
    read = mirror.messages[: snapshot.progress.messages_read]  # a closing may be among the others
    heard = [each for each in read if each.addressed or snapshot.listening]
    said = [(message_ids.comment_id(each.id), message_ids.place(each.id)) for each in heard]
    accepted = dict.fromkeys([(None, None), (mirror.link.start_comment_id, None), *said])
    eyes = [AddEyes(message_ids.of("eyes", comment or "issue", place), comment, place) for comment, place in accepted]
    return [write for write in eyes if write.key not in mirror.posted.eyes]
