"""Which bugs have an issue, and how each issue should stand (P-9). No I/O."""

from collections import defaultdict

from devloop.github.bug_text import bug_body, bug_title, fixed_in
from devloop.github.markdown import marked
from devloop.github.posted import BugIssue, BugState
from devloop.github.situation import Situation
from devloop.github.writes import ShowBug
from devloop.records.base import digest
from devloop.records.bugs import Bug

_MOST_PER_RUN = 5  # a release that doesn't start fails every case, for one cause


def bug_writes(situation: Situation) -> list[ShowBug]:
    posted, wanted = situation.posted, {bug.id for bug in _wanted(situation)}
    writes = [_write(bug, situation) for bug in situation.snapshot.bugs.values() if bug.id in {*wanted, *posted.bugs}]
    return [w for w in writes if _differs(w, posted.bugs.get(w.bug_id), unsure=w.key in posted.unsure)]


def _write(bug: Bug, situation: Situation) -> ShowBug:
    key, state = f"{situation.snapshot.project.id}:{bug.id}", _state(bug, situation)
    return ShowBug(key, bug.id, bug_title(bug), marked(key, bug_body(bug, state, situation)), state)


def _differs(write: ShowBug, issue: BugIssue | None, *, unsure: bool) -> bool:
    if issue is None:
        return True
    return not issue.gone and (
        unsure or not issue.attached or (issue.body, issue.state) != (digest(write.body), write.state)
    )


def _state(bug: Bug, situation: Situation) -> BugState:
    """Fixed is not yet verified, and a fix that has not been pushed is of no use to anyone."""
    if bug.status == "duplicate":
        return "duplicate"
    if bug.status == "verified":
        return "completed" if situation.arrived(fixed_in(bug, situation)) else "open"
    return "not_planned" if bug.status == "wontfix" or situation.snapshot.project.status == "abandoned" else "open"


def _wanted(situation: Situation) -> list[Bug]:
    bugs = list(situation.snapshot.bugs.values())
    if situation.link.issue_gone or situation.link.bug_issues == "none":
        return []
    if situation.link.bug_issues == "all":
        return bugs
    reports = [bug for bug in bugs if bug.source == "human"]
    return [*reports, *_first_of_each_run(bugs), *_one_for_each_blocked_unit(situation)]


def _first_of_each_run(bugs: list[Bug]) -> list[Bug]:
    by_run: dict[str | None, list[Bug]] = defaultdict(list)
    for bug in bugs:
        if bug.source == "integration_test":
            by_run[bug.run_id].append(bug)
    return [bug for found in by_run.values() for bug in found[:_MOST_PER_RUN]]


def _one_for_each_blocked_unit(situation: Situation) -> list[Bug]:
    """Its issue lists the other tests that fail."""
    chosen = []
    for unit_id in situation.last_failures:
        failing = situation.still_failing(unit_id)
        if not any(bug.id in situation.posted.bugs for bug in failing):
            chosen += failing[:1]
    return chosen
